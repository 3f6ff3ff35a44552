import shutil

import pytest

from tests.jobs.lake.nights import Tables


@pytest.fixture(scope="session")
def empty_lake(spark, tmp_path_factory):
    from nfetc_jobs.lake import Lake

    folder = tmp_path_factory.mktemp("empty-lake")
    for table in ("records", "documents", "mentions", "quarantine", "runs"):
        Lake(spark, folder).create(table)
    return folder


@pytest.fixture
def lake(empty_lake, tmp_path):
    return Tables(shutil.copytree(empty_lake, tmp_path / "lake"))


@pytest.fixture
def crawl(tmp_path):
    return tmp_path / "crawl"
