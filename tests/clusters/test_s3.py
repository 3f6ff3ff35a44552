"""A night from and to S3, served on loopback by SeaweedFS."""

import gzip
import json
import shutil
import subprocess
import time

import pytest
from pyarrow import fs

from tests.jobs.lake.nights import DATE, GATES, Tables, books
from tests.loopback import free_port, serving

pytestmark = pytest.mark.slow
KEY, SECRET, REGION = "test-key", "test-secret", "us-east-1"


@pytest.fixture(scope="module")
def weed(tmp_path_factory):
    if program := shutil.which("weed"):
        return program
    if not shutil.which("micromamba"):
        pytest.skip("needs SeaweedFS's `weed` on the PATH, or micromamba to install it")
    folder = tmp_path_factory.mktemp("seaweedfs") / "env"
    subprocess.run(["micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge", "seaweedfs"], check=True)
    return folder / "bin" / "weed"


@pytest.fixture(scope="module")
def endpoint(weed, tmp_path_factory):
    folder = tmp_path_factory.mktemp("s3")
    identity = {"name": "test", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    ports = {
        f"{part}.port{grpc}": free_port() for part in ("master", "volume", "filer", "s3") for grpc in ("", ".grpc")
    }
    command = [weed, "server", "-s3", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3.config=s3.json"]
    command += ["-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=64", "-s3.port.iceberg=0"]
    command += [f"-{name}={port}" for name, port in ports.items()]
    url = f"http://127.0.0.1:{ports['s3.port']}"
    with serving(command, ready_url=f"{url}/status", log=folder / "log", cwd=folder):
        yield url


def test_a_night_is_read_from_s3_and_written_to_it(installed, endpoint, feed, local_rows, tmp_path):
    store = fs.S3FileSystem(
        endpoint_override=endpoint, access_key=KEY, secret_key=SECRET, region=REGION, allow_bucket_creation=True
    )
    store.create_dir("news")
    account = {"AWS_ENDPOINT_URL": endpoint, "AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SECRET}
    account |= {"AWS_REGION": REGION, "AWS_EC2_METADATA_DISABLED": "true"}

    def upload(name, content):
        with store.open_output_stream(f"news/crawl/{name}", compression=None) as file:
            file.write(content)

    def nfetc(*arguments):
        return installed.nfetc_json(*arguments, "--lake", "s3a://news/lake", **account)

    def downloaded_mentions():
        folder = tmp_path / str(time.monotonic_ns())
        folder.mkdir()
        fs.copy_files("news/lake", str(folder), source_filesystem=store)
        return Tables(folder).rows("mentions")

    upload("feed.jsonl.gz", gzip.compress(feed.read_bytes()))
    assert books(nfetc("run", "s3a://news/crawl", "--date", DATE)) == {"typed": 200, "quarantined": 1}
    assert downloaded_mentions() == local_rows["mentions"]

    upload("late/more.jsonl", json.dumps({"id": "late", "text": GATES}).encode())
    late = nfetc("run", "s3://news/crawl/**/*.jsonl*", "--date", DATE)
    assert (books(late), late["files_unchanged"]) == ({"typed": 1}, 1)
    assert nfetc("forget", "late")["documents"] == 1
    nfetc("maintain", "--retain-hours", 0)
    assert downloaded_mentions() == local_rows["mentions"]
    assert nfetc("doctor")["healthy"]
