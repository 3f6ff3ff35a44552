import pytest

from nfetc_core.crawl.listing import list_inputs
from nfetc_core.errors import NfetcError


def test_folders_and_globs_give_each_file_once_and_leave_out_markers(tmp_path):
    for name in ["a[1].jsonl", "deep/b.warc.wet.gz", "_SUCCESS", ".a.jsonl.part", "_temporary/c.csv", "notes.pdf"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "link.jsonl").symlink_to("a[1].jsonl")

    for inputs in ([tmp_path], [tmp_path / "**/*", tmp_path / "a[1].jsonl"]):
        files, ignored = list_inputs(map(str, inputs))
        assert [(file.uri, file.format) for file in files] == [
            (str(tmp_path / "a[1].jsonl"), "jsonl"),
            (str(tmp_path / "deep/b.warc.wet.gz"), "warc"),
        ]
        assert ignored == [str(tmp_path / "notes.pdf")]


def test_a_delta_table_is_read_only_when_it_is_named(tmp_path):
    (tmp_path / "old-lake/mentions/_delta_log").mkdir(parents=True)
    (tmp_path / "a.jsonl").touch()
    table = str(tmp_path / "old-lake/mentions")
    assert list_inputs([str(tmp_path)]).ignored == [table]
    assert [file.format for file in list_inputs([table]).files] == ["delta"]


@pytest.mark.parametrize(("name", "message"), [("x", "no such file"), ("*.csv", "no file to"), ("a", "--input-format")])
def test_an_input_that_gives_nothing_is_an_error(tmp_path, name, message):
    (tmp_path / "a").touch()
    with pytest.raises(NfetcError, match=message):
        list_inputs([str(tmp_path / name)])
