"""Local paths and object-store URIs, through pyarrow's file systems."""

import os
from functools import cache
from pathlib import Path

from pyarrow import fs

from nfetc_core.errors import NfetcError


def is_remote(uri: str) -> bool:
    return "://" in uri


def normalise(location: str | Path) -> str:
    """One spelling per place: an absolute path without links, or a URI that Spark can open too."""
    location = str(location).removeprefix("file://")
    if not is_remote(location):
        return str(Path(location).expanduser().resolve())
    scheme, _, rest = location.partition("://")
    return f"{'s3a' if scheme == 's3' else scheme}://{rest.rstrip('/')}"


def file_system(uri: str) -> tuple[fs.FileSystem, str]:
    """The file system of a normalised location, and the path within it."""
    if not is_remote(uri):
        return fs.LocalFileSystem(), uri
    if uri.startswith("s3a://"):
        return _s3(os.environ.get("AWS_ENDPOINT_URL"), os.environ.get("AWS_REGION")), uri.removeprefix("s3a://")
    try:
        system, path = fs.FileSystem.from_uri(uri)
    except (OSError, ValueError) as error:
        raise NfetcError(f"{uri}: cannot open this kind of storage ({error}).") from error
    return system, path


@cache
def _s3(endpoint: str | None, region: str | None) -> fs.FileSystem:
    return fs.S3FileSystem(endpoint_override=endpoint, region=region)


def exists(uri: str) -> bool:
    system, path = file_system(uri)
    try:
        return bool(system.get_file_info(path).type != fs.FileType.NotFound)
    except OSError as error:
        raise NfetcError(f"{uri}: {error}") from error
