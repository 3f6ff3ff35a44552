import pytest

from nfetc_core.crawl import ReadOptions
from nfetc_core.crawl.listing import list_inputs
from nfetc_core.crawl.reading import read_file


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """The records of a file with this name and content."""
    folder = tmp_path_factory.mktemp("files")

    def records(name, content, **options):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        (file,) = list_inputs([str(folder / name)]).files
        return list(read_file(file.uri, file.format, ReadOptions(**options)))

    return records
