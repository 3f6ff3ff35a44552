"""A master and two workers on loopback. Their GPUs exist only in the answers of a stand-in for nvidia-smi."""

import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from typing import NamedTuple

import psutil
import pytest

from tests.clusters.installation import PROFILES, SMALL_JVM, write_profile
from tests.jobs.lake.nights import DATE, Tables
from tests.loopback import free_port, serving

pytestmark = pytest.mark.slow
GPUS = ("3", "5")
REPORT_DEVICES = """
import json, os
from nfetc_jobs.spark import spark_session
from nfetc_udfs.worker_model import task_device

with spark_session() as spark:
    tasks = spark.sparkContext.parallelize(range(16), 16).map(lambda _: (os.environ["TEST_GPU"], task_device()))
    print(json.dumps(tasks.collect()))
"""


class Cluster(NamedTuple):
    url: str
    workers: list[psutil.Process]

    def kill_an_executor_that_is_typing(self):
        for executor in (child for worker in self.workers for child in worker.children()):
            with suppress(psutil.NoSuchProcess):
                if any(python.status() == psutil.STATUS_RUNNING for python in executor.children(recursive=True)):
                    executor.kill()
                    return True
        return False


@pytest.fixture(scope="module")
def cluster(installed, tmp_path_factory):
    port = free_port()
    url = f"spark://127.0.0.1:{port}"

    def serve(role, folder, *arguments, **variables):
        web_port = free_port()
        command = [installed.bin / "spark-class", f"org.apache.spark.deploy.{role}", "--host", "127.0.0.1"]
        options = f"{SMALL_JVM} -Dspark.master.rest.enabled=false"
        return serving(
            [*command, "--webui-port", web_port, *arguments],
            ready_url=f"http://127.0.0.1:{web_port}/json/",
            log=folder / "log",
            env=installed.environment(SPARK_DAEMON_JAVA_OPTS=options, **variables),
            cwd=folder,
        )

    with ExitStack() as servers:
        servers.enter_context(serve("master.Master", tmp_path_factory.mktemp("master"), "--port", port))
        workers = []
        for gpu in GPUS:
            folder = tmp_path_factory.mktemp("worker")
            (folder / "nvidia-smi").write_text('#!/bin/sh\necho "$TEST_GPU"\n')
            (folder / "nvidia-smi").chmod(0o755)
            settings = (PROFILES / "standalone-gpu-worker.conf").read_text().replace("/opt/nfetc", str(PROFILES))
            (folder / "worker.conf").write_text(settings)
            arguments = ["--cores", 2, "--memory", "2g", "--work-dir", folder, "--properties-file", "worker.conf", url]
            path = f"{folder}{os.pathsep}{installed.environment()['PATH']}"
            worker = serve("worker.Worker", folder, *arguments, TEST_GPU=gpu, PATH=path)
            workers.append(psutil.Process(servers.enter_context(worker).pid))
        yield Cluster(url, workers)


def test_spark_submit_gives_the_rows_of_a_local_run_though_an_executor_is_killed(
    installed, cluster, feed, local_rows, tmp_path
):
    lake = Tables(tmp_path / "lake")
    profile = write_profile(tmp_path / "profile.conf", "standalone-cpu.conf")
    submit = ["spark-submit", "--master", cluster.url, "--properties-file", profile, installed.main]
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(installed.run, *submit, "run", feed, "--lake", lake.path, "--date", DATE)
        while not run.done():
            if (lake.path / "_unfinished" / DATE).exists() and cluster.kill_an_executor_that_is_typing():
                break
            time.sleep(0.02)

    assert "Lost task" in run.result().stderr
    assert lake.visible() == local_rows
    installed.run(*submit, "status", "--lake", lake.path, "--check", "--date", "2000-01-01", exit_code=3)


def test_each_task_gets_the_gpu_that_its_worker_announced(installed, cluster, tmp_path):
    profile = write_profile(tmp_path / "profile.conf", "standalone-gpu.conf", **{"spark.master": cluster.url})
    tasks = json.loads(installed.run("python", "-c", REPORT_DEVICES, NFETC_SPARK_PROFILE=profile).stdout)
    assert {tuple(task) for task in tasks} == {(gpu, f"cuda:{gpu}") for gpu in GPUS}


def test_doctor_finds_the_cluster_sound_but_for_its_missing_gpus(installed, cluster, tmp_path):
    profile = write_profile(tmp_path / "profile.conf", "standalone-gpu.conf")
    arguments = ["--master", cluster.url, "--lake", tmp_path / "lake"]
    checks = installed.nfetc_json("doctor", *arguments, exit_code=2, NFETC_SPARK_PROFILE=profile)["checks"]
    unsound = {check["check"]: check for check in checks if check["status"] != "ok"}
    assert {name: check["status"] for name, check in unsound.items()} == {"registry": "skipped", "devices": "failed"}
    assert "cannot use its GPU, cuda:" in unsound["devices"]["detail"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"spark.executor.resource.gpu.amount": 2, "spark.nfetc.executorWaitSeconds": 5}, "have a free GPU?"),
        ({"spark.pyspark.python": "/absent/python"}, "workers cannot run nfetc: Cannot run program"),
    ],
)
def test_a_cluster_that_cannot_do_the_job_fails_the_run_and_says_why(
    installed, cluster, feed, tmp_path, settings, message
):
    profile = write_profile(tmp_path / "profile.conf", "standalone-gpu.conf", **settings)
    night = ["--lake", tmp_path / "lake", "--date", DATE, "--master", cluster.url]
    assert message in installed.run("nfetc", "run", feed, *night, exit_code=2, NFETC_SPARK_PROFILE=profile).stderr
