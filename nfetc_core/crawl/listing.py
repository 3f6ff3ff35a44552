"""From the files, folders and globs that a user names to a list of files."""

import glob
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from pyarrow import fs

from nfetc_core.crawl import storage
from nfetc_core.crawl.streams import STDIN
from nfetc_core.errors import NfetcError

DELTA = "delta"
HOW_TO_INCLUDE = "A file with an unknown extension takes --input-format, and a Delta table must be named itself."
_WILDCARD = re.compile(r"[*?\[]")
_FORMATS = {"ndjson": "jsonl", "pq": "parquet", "wet": "warc", "htm": "html", "txt": "text", "md": "text"} | {
    name: name for name in ("jsonl", "json", "csv", "tsv", "parquet", "warc", "html", "text")
}


class InputFile(NamedTuple):
    uri: str
    format: str
    size: int = 0
    fingerprint: str = ""
    """Changes whenever the content may have."""


class Listing(NamedTuple):
    files: list[InputFile]
    ignored: list[str]
    """What a folder holds besides: files whose extension names no format, and Delta tables."""


def list_inputs(inputs: Iterable[str], *, format: str | None = None, exclude: str | None = None) -> Listing:
    """Each file once, in order of path. `exclude` is a folder to leave out of folders and globs."""
    files: dict[str, InputFile] = {}
    ignored: set[str] = set()
    for name in inputs:
        found = list(_expand(name, format, exclude))
        ignored |= {file.uri for file in found if not file.format}
        if not any(file.format for file in found):
            hint = f" {found[0].uri} was left out. {HOW_TO_INCLUDE}" if found else ""
            raise NfetcError(f"{name}: there is no file to read.{hint}")
        files |= {file.uri: file for file in found if file.format}
    return Listing(sorted(files.values()), sorted(ignored))


def _expand(name: str, format: str | None, exclude: str | None) -> Iterator[InputFile]:
    if name == STDIN or Path(name).is_fifo():
        yield InputFile(name, format or "text")
        return
    uri = storage.normalise(name)
    if storage.exists(uri):
        matches = [uri]
    elif _WILDCARD.search(uri):
        matches = [match for match in _glob(uri) if not f"{match}/".startswith(f"{exclude}/")]
    else:
        raise NfetcError(f"{name}: no such file or folder.")
    for match in matches:
        system, path = storage.file_system(match)
        try:
            yield from _walk(system, system.get_file_info(path), match.removesuffix(path), format, exclude)
        except OSError as error:
            raise NfetcError(f"{name}: {error}") from error


def _glob(pattern: str) -> list[str]:
    folder = _WILDCARD.split(pattern)[0].rpartition("/")[0]
    matches = _remote_glob(folder, pattern) if storage.is_remote(pattern) else glob.glob(pattern, recursive=True)  # noqa: PTH207
    return [match for match in matches if not any(map(_is_hidden, match.removeprefix(folder).split("/")))]


def _remote_glob(folder: str, pattern: str) -> Iterator[str]:
    system, path = storage.file_system(folder)
    for entry in system.get_file_info(fs.FileSelector(path, recursive=True, allow_not_found=True)):
        uri = folder.removesuffix(path) + entry.path
        if fnmatchcase(uri, pattern.replace("**/", "*")) and ("**" in pattern or uri.count("/") == pattern.count("/")):
            yield uri


def _walk(
    system: fs.FileSystem, entry: fs.FileInfo, prefix: str, format: str | None, exclude: str | None
) -> Iterator[InputFile]:
    uri = prefix + entry.path
    if entry.is_file:
        # Copying tools restore the modification time, but cannot restore the change time.
        changed = entry.mtime_ns if prefix else Path(uri).stat().st_ctime_ns
        format = format or _format_of(entry.base_name)
        yield InputFile(uri if prefix else storage.normalise(uri), format, entry.size, f"{entry.size}:{changed}")
        return
    children = system.get_file_info(fs.FileSelector(entry.path))
    if any(child.base_name == "_delta_log" for child in children):
        log = system.get_file_info(fs.FileSelector(f"{entry.path}/_delta_log"))
        commits = [(file.base_name, file.mtime_ns) for file in log if re.fullmatch(r"\d+\.json", file.base_name)]
        yield InputFile(uri, DELTA, 0, str(max(commits, default=None)))
        return
    for child in children:
        if not _is_hidden(child.base_name) and prefix + child.path != exclude:
            # A table that merely lies in the folder may well be another lake's, whose mentions have a `text` too.
            for file in _walk(system, child, prefix, format, exclude):
                yield file._replace(format="") if file.format == DELTA else file


def _is_hidden(name: str) -> bool:
    """Hadoop's rule, which covers _SUCCESS markers and half-copied files."""
    return name.startswith((".", "_"))


def _format_of(name: str) -> str:
    plain = re.sub(r"\.(gz|gzip|zst|zstd)$", "", name.lower())
    return _FORMATS.get(PurePosixPath(plain).suffix[1:], "")
