"""An installed nfetc, with the Spark programs that come with it."""

import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
PROFILES = ROOT / "conf" / "spark"
SMALL_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:ReservedCodeCacheSize=256m"
# The shipped profiles, shrunk to one small machine.
SMALL = {
    "spark.driver.memory": "1g",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.extraJavaOptions": SMALL_JVM,
    "spark.executor.extraJavaOptions": SMALL_JVM,
    "spark.executor.memory": "1g",
    "spark.executor.cores": "2",
    "spark.cores.max": "4",
    "spark.ui.enabled": "false",
    "spark.sql.shuffle.partitions": "4",
    "spark.sql.sources.parallelPartitionDiscovery.parallelism": "2",
    "spark.databricks.delta.snapshotPartitions": "1",
}


def write_profile(path, shipped, **settings):
    lines = [f"{key} {value}\n" for key, value in (SMALL | settings).items()]
    path.write_text((PROFILES / shipped).read_text() + "".join(lines))
    return path


class Installation:
    def __init__(self, folder):
        self.folder, self.bin = folder, folder / "bin"
        (self.main,) = folder.glob("lib/*/site-packages/nfetc_jobs/__main__.py")

    def environment(self, **variables):
        """As after `source bin/activate`."""
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("SPARK_", "PYSPARK_"))}
        own = {"PATH": f"{self.bin}{os.pathsep}{os.environ['PATH']}", "SPARK_LOCAL_IP": "127.0.0.1"}
        return inherited | own | {name: str(value) for name, value in variables.items()}

    def run(self, program, *arguments, exit_code=0, **variables):
        command = [str(part) for part in (self.bin / program, *arguments)]
        environment = self.environment(**variables)
        done = subprocess.run(command, env=environment, cwd=self.folder, capture_output=True, text=True, timeout=1500)
        assert done.returncode == exit_code, done.stdout[-5000:] + done.stderr[-5000:]
        return done

    def nfetc_json(self, command, *arguments, **options):
        return json.loads(self.run("nfetc", command, "--json", *arguments, **options).stdout)
