"""One embedded Spark for the whole test session, tuned for tiny inputs."""

import pytest

PROFILE = """
spark.driver.memory 1500m
spark.driver.extraJavaOptions -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:ReservedCodeCacheSize=256m
spark.master local[2,3]
spark.sql.shuffle.partitions 1
spark.sql.sources.parallelPartitionDiscovery.parallelism 1
spark.sql.adaptive.enabled false
spark.sql.codegen.wholeStage false
spark.sql.codegen.factoryMode NO_CODEGEN
spark.sql.ui.explainMode simple
spark.python.sql.dataFrameDebugging.enabled false
"""


@pytest.fixture(scope="session", autouse=True)
def spark_profile(tmp_path_factory):
    """Commands that tests start as processes get the same cheap JVM."""
    path = tmp_path_factory.mktemp("spark") / "tests.conf"
    path.write_text(PROFILE)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NFETC_SPARK_PROFILE", str(path))
        yield path


@pytest.fixture(scope="session")
def spark(spark_profile):
    """Commands invoked in this process use this session too, and leave it running."""
    from nfetc_jobs.spark import start_spark

    session = start_spark()
    yield session
    session.stop()
