"""Where an export goes. Executors do the writing, and a folder that holds anything else is never replaced."""

import datetime as dt
import re
import uuid
from pathlib import PurePosixPath

from pyarrow import fs
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from nfetc_core.crawl import storage
from nfetc_core.errors import NfetcError
from nfetc_jobs.lake import Lake
from nfetc_jobs.lake.schemas import Table

_MENTION = (
    "struct<mention_id:string,text:string,kind:string,type:string,types:array<string>,scores:array<float>,"
    "entity:int,start:int,end:int,token_start:int,token_end:int>"
)
CANDIDATES = Table(
    change_feed=True,
    columns={
        "candidate_id": "string",
        "doc_id": "string",
        "field": "string",
        "sentence_start": "int",
        "sentence_end": "int",
        "tokens": "array<string>",
        "head": _MENTION,
        "tail": _MENTION,
        "crawl_date": "date",
        "model_version": "string",
    },
)
_PART = re.compile(r"part-\d+-[\w-]+\.txt")
_BESIDE_PARTS = re.compile(rf"_SUCCESS|_temporary|\.(_SUCCESS|{_PART.pattern})\.crc")


class DeltaTarget:
    """A table that holds every date exported to it."""

    def __init__(self, spark: SparkSession, out: str) -> None:
        self.spark, self.out = spark, out
        parent, _, name = out.rpartition("/")
        folder = Lake(spark, parent or "/")
        self.identifier = folder.identifier(name)
        foreign = folder.read(name).columns != list(CANDIDATES.columns) if folder.has(name) else _is_taken(out)
        if foreign:
            raise NfetcError(
                f"{out} is there already, and is not a table of relation candidates. Choose another --out."
            )

    def write(self, rows: DataFrame, date: dt.date) -> None:
        columns = ", ".join(f"`{name}` {kind}" for name, kind in CANDIDATES.columns.items())
        properties = ", ".join(f"'{key}' = '{value}'" for key, value in CANDIDATES.properties.items())
        self.spark.sql(
            f"CREATE TABLE IF NOT EXISTS {self.identifier} ({columns}) USING delta PARTITIONED BY (crawl_date) "
            f"TBLPROPERTIES ({properties})"
        )
        writer = rows.withColumn("crawl_date", F.lit(date)).select(*CANDIDATES.columns).write.format("delta")
        writer.save(self.out, mode="overwrite", replaceWhere=f"crawl_date = DATE '{date}'", compression="zstd")


class TextTarget:
    """One file if the name has an extension. Otherwise a folder of parts, each a whole file in its format."""

    def __init__(self, out: str) -> None:
        self.out = out
        self.system, self.path = storage.file_system(out)
        kind = self.system.get_file_info(self.path).type
        self.one_file = kind == fs.FileType.File or (kind == fs.FileType.NotFound and bool(PurePosixPath(out).suffix))
        for name in _names_in(out):
            if not (_PART.fullmatch(name) or _BESIDE_PARTS.fullmatch(name)):
                raise NfetcError(f"{out} holds {name}, which no export wrote. Name a new folder, or a .json file.")

    def write(self, lines: DataFrame) -> None:
        if not self.one_file:
            lines.write.mode("overwrite").text(self.out)
            return
        staging = f".partial-{uuid.uuid4().hex}"
        try:
            lines.write.text(self.out + staging)
            parts = [name for name in _names_in(self.out + staging) if _PART.fullmatch(name)]
            if len(parts) != 1:
                raise NfetcError(
                    f"Spark's executors did not write to {self.out} as seen from here. Use shared storage."
                )
            self.system.move(f"{self.path}{staging}/{parts[0]}", self.path)
        finally:
            if storage.exists(self.out + staging):
                self.system.delete_dir(self.path + staging)


def _names_in(uri: str) -> list[str]:
    system, path = storage.file_system(uri)
    if system.get_file_info(path).type != fs.FileType.Directory:
        return []
    return [entry.base_name for entry in system.get_file_info(fs.FileSelector(path))]


def _is_taken(uri: str) -> bool:
    system, path = storage.file_system(uri)
    return bool(system.get_file_info(path).is_file or _names_in(uri))
