"""The jars that Spark needs for Delta and S3: fetched once by Spark's own resolver, or taken from a folder."""

import fcntl
import os
import re
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import platformdirs

from nfetc_core.errors import NfetcError

JARS_VARIABLE = "NFETC_JARS"


def spark_home() -> Path:
    from pyspark.find_spark_home import _find_spark_home

    return Path(_find_spark_home())


def delta_package() -> str:
    spark_line = ".".join(version("pyspark").split(".")[:2])
    return f"io.delta:delta-spark_{spark_line}_2.13:{version('delta-spark')}"


def s3_package() -> str:
    hadoop = next((spark_home() / "jars").glob("hadoop-client-api-*.jar"))
    return f"org.apache.hadoop:hadoop-aws:{hadoop.stem.rpartition('-')[2]}"


def find_jars(*, s3: bool = False) -> list[Path]:
    if folder := os.environ.get(JARS_VARIABLE):
        jars = sorted(Path(folder).absolute().glob("*.jar"))
        if not any("delta-spark" in jar.name for jar in jars):
            raise NfetcError(f"{JARS_VARIABLE} names {folder}, which lacks Delta's jars. Put {delta_package()} there.")
    else:
        jars = [jar for package in [delta_package(), *[s3_package()] * s3] for jar in _fetch(package)]
    # Delta depends on older copies of libraries that Spark ships, and they must not come first.
    shipped = {_artifact(jar) for jar in (spark_home() / "jars").glob("*.jar")}
    return [jar for jar in jars if _artifact(jar) not in shipped]


def _artifact(jar: Path) -> str:
    """`org.slf4j_slf4j-api-1.7.36.jar` and `slf4j-api-2.0.17.jar` are both `slf4j-api`."""
    return re.sub(r"^\w+(\.[\w-]+?)+?_|-\d[^-]*(-[a-z]+)?\.jar$", "", jar.name)


def _fetch(package: str) -> list[Path]:
    cache = platformdirs.user_cache_path("nfetc", ensure_exists=True)
    folder = cache / package.replace(":", "_")
    with (cache / "jars.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.is_dir():
            print(f"Fetching {package} into {cache}, once.", file=sys.stderr)
            with TemporaryDirectory(dir=cache) as scratch:
                _resolve(package, Path(scratch))
                shutil.move(Path(scratch) / "jars", folder)
    return sorted(folder.glob("*.jar"))


def _resolve(package: str, folder: Path) -> None:
    """Submit an empty script: resolving at every start would cost seconds and print on standard output."""
    script = folder / "empty.py"
    script.touch()
    command = [spark_home() / "bin" / "spark-submit", "--master", "local", "--packages", package]
    # Ivy fails on a package of which ~/.m2 holds only the description, so it gets a home without one.
    command += ["--driver-java-options", f'-XX:TieredStopAtLevel=1 "-Duser.home={folder}"']
    command += ["--conf", f"spark.jars.ivy={folder}", "--conf", f"spark.pyspark.python={sys.executable}", script]
    result = subprocess.run([str(part) for part in command], capture_output=True, text=True, check=False)
    if result.returncode:
        cause = next((line for line in result.stderr.splitlines() if "Exception" in line), "no reason given")
        raise NfetcError(
            f"Spark could not fetch {package} ({cause[:300]}). "
            f"Offline, set {JARS_VARIABLE} to a folder that holds it and its dependencies."
        )
