import json
import os
import subprocess

import pytest

from nfetc_core.errors import NfetcError
from nfetc_jobs.jars import delta_package, s3_package
from nfetc_jobs.spark import start_spark
from nfetc_jobs.spark_settings import launch_settings, read_profile
from tests.clusters.installation import PROFILES
from tests.command_line import nfetc_json


@pytest.mark.parametrize("device", ["cpu", "gpu"])
@pytest.mark.parametrize("manager", ["standalone", "yarn", "kubernetes"])
def test_a_profile_names_the_jars_of_this_release_and_gives_every_core_a_share_of_the_gpu(manager, device):
    path = PROFILES / f"{manager}-{device}.conf"
    profile = read_profile(path)
    assert profile["spark.jars.packages"] == delta_package()
    assert s3_package() in path.read_text()
    shares = float(profile.get("spark.task.resource.gpu.amount", 0)) * int(profile["spark.executor.cores"])
    assert shares == (device == "gpu")


def test_the_discovery_script_announces_every_gpu(tmp_path):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 0; echo 2\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    answer = subprocess.check_output(PROFILES / "find_gpus.sh", env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    assert json.loads(answer) == {"name": "gpu", "addresses": ["0", "2"]}


def test_a_profile_overrides_the_defaults_and_adds_to_the_jars(tmp_path, monkeypatch):
    profile = f"\ufeffspark.driver.memory=9g\r\nspark.jars own.jar\r\nspark.jars.packages {delta_package()}, a:b:1\r\n"
    (tmp_path / "own.conf").write_text(profile)
    monkeypatch.setenv("NFETC_SPARK_PROFILE", str(tmp_path / "own.conf"))
    settings = launch_settings("yarn", s3=False)
    assert (settings["spark.driver.memory"], settings["spark.jars.packages"]) == ("9g", "a:b:1")
    assert settings["spark.jars"].startswith("own.jar,")
    assert "delta-spark" in settings["spark.jars"]


def test_a_gpu_profile_without_a_cluster_is_refused_rather_than_left_waiting(monkeypatch):
    monkeypatch.setenv("NFETC_SPARK_PROFILE", str(PROFILES / "standalone-gpu.conf"))
    with pytest.raises(NfetcError, match="Embedded Spark assigns no GPUs"):
        start_spark()


def test_doctor_passes_a_sound_machine_and_reports_every_fault_of_another(spark, tmp_path, monkeypatch):
    assert {check["status"] for check in nfetc_json("doctor", "--lake", tmp_path)["checks"]} == {"ok"}
    assert list(tmp_path.iterdir()) == []

    (tmp_path / "file").touch()
    monkeypatch.setenv("NFETC_JARS", str(tmp_path))
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    checks = nfetc_json("doctor", "--lake", tmp_path / "file", "--device", "cuda:99", exit_code=2)["checks"]
    assert [check["check"] for check in checks if check["status"] == "failed"] == ["java", "jars", "devices", "storage"]
