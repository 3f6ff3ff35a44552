"""Small crawls, and a lake that tests drive through the CLI and read with delta-rs."""

import json

from deltalake import DeltaTable

from nfetc_core.schemas import MENTION_SCHEMA
from tests.command_line import nfetc, nfetc_json

DATE = "2024-03-01"
MERKEL = "Angela Merkel met Barack Obama in Berlin on Monday."
GATES = "Bill Gates, who founded Microsoft, spoke in Seattle."
MESSI = "Lionel Messi scored twice for Argentina against Brazil."
GERMAN = "Der Bundeskanzler hat am Montag in Berlin erklärt, dass die Regierung das Gesetz nicht ändern werde."
OUTCOMES = ("typed", "duplicate", "superseded", "skipped", "quarantined", "forgotten")


def write_jsonl(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join((r if isinstance(r, str) else json.dumps(r)) + "\n" for r in records))
    return path


def books(summary):
    """The outcomes that occurred, once they are known to add up."""
    assert summary["records_read"] == sum(summary[name] for name in OUTCOMES)
    return {name: summary[name] for name in OUTCOMES if summary[name]}


def comparable(mentions):
    rows = [{name: row[name] for name in MENTION_SCHEMA.names} for row in mentions]
    return sorted(rows, key=lambda row: (row["doc_id"], row["field"], row["start"], row["end"]))


class Tables:
    def __init__(self, path):
        self.path = path

    def run(self, *arguments, date=DATE):
        return self.command("run", "--date", date, *arguments)

    def refused(self, *arguments, date=DATE):
        return nfetc("run", "--lake", self.path, "--date", date, *arguments, exit_code=2).stderr

    def command(self, name, *arguments, exit_code=0):
        return nfetc_json(name, "--lake", self.path, *arguments, exit_code=exit_code)

    def table(self, name):
        return DeltaTable(self.path / name)

    def rows(self, name, date=None):
        rows = self.table(name).to_pyarrow_dataset().to_table().to_pylist()
        return sorted((row for row in rows if date in (None, str(row.get("crawl_date")))), key=repr)

    def texts(self, date=DATE):
        documents = self.rows("documents", date)
        assert len({document["doc_id"] for document in documents}) == len(documents)
        return {document["doc_id"]: document["text"] for document in documents}

    def visible(self):
        return {name: self.rows(name) for name in ("documents", "mentions", "quarantine")}

    def versions(self):
        return {name: self.table(name).version() for name in ("documents", "mentions", "quarantine")}

    def assert_typed_by(self, typer, date=DATE):
        """`mentions` holds what the model finds in the stored documents: nothing stale, lost or doubled."""
        documents = [row for row in self.rows("documents", date) if row["status"] == "typed"]
        texts, ids, titles = ([row[name] for row in documents] for name in ("text", "doc_id", "title"))
        mentions = self.rows("mentions", date)
        assert comparable(mentions) == comparable(typer.type_texts(texts, ids=ids, titles=titles).to_pylist())
        assert len({row["mention_id"] for row in mentions}) == len(mentions)
        assert all(row["model_version"].endswith(typer.digest[:12]) for row in mentions)
