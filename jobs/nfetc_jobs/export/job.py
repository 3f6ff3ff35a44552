"""`nfetc export`, from the lake to its target."""

import datetime as dt
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial

from pyspark import StorageLevel
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

import nfetc_conf
from nfetc_core import bundle
from nfetc_core.crawl import storage
from nfetc_core.errors import NfetcError, did_you_mean
from nfetc_core.hierarchy import with_ancestors
from nfetc_core.relations.pairs import PAIRED_SCHEMA
from nfetc_core.relations.signatures import Signatures
from nfetc_jobs.export import formats, udfs
from nfetc_jobs.export.targets import DeltaTarget, TextTarget
from nfetc_jobs.lake import Lake
from nfetc_jobs.lake.locks import lock_lake
from nfetc_jobs.night import read_night


def export(lake: Lake, date: dt.date, *, form: str, out: str, signatures: Signatures, max_pairs: int) -> dict[str, int]:
    """Returns the export's counts."""
    out = storage.normalise(out)
    target = DeltaTarget(lake.spark, out) if form == "delta" else TextTarget(out)
    # The lock keeps a text that is being forgotten from coming back. An export to elsewhere only reads the lake.
    with lock_lake(lake) if out.startswith(f"{lake.root}/") else nullcontext():
        return _export(lake, date, target, form=form, signatures=signatures, max_pairs=max_pairs)


def _export(
    lake: Lake, date: dt.date, target: DeltaTarget | TextTarget, *, form: str, signatures: Signatures, max_pairs: int
) -> dict[str, int]:
    documents, mentions = read_night(lake, date)
    _check_types(signatures, mentions, lake)
    grouped = with_mentions(documents, mentions)

    if form == "docred":
        rows = grouped.mapInArrow(
            partial(udfs.docred_lines, signatures=signatures), from_arrow_schema(udfs.DOCRED_SCHEMA)
        )
        totals = {"documents": F.count("*"), "entities": F.sum("entities")}
    else:
        pair = partial(udfs.paired_sentences, signatures=signatures, max_pairs=max_pairs)
        rows = grouped.mapInArrow(pair, from_arrow_schema(PAIRED_SCHEMA))
        totals = {
            "pairs": F.sum(F.size("pairs")),
            "sentences": F.count_if(F.size("pairs") > 0),
            "filtered_pairs": F.sum("filtered"),
            "capped_pairs": F.sum("capped"),
            "capped_sentences": F.count_if(F.col("capped") > 0),
        }
    with _kept(rows):
        counts = rows.agg(*(F.coalesce(total, F.lit(0)).alias(name) for name, total in totals.items())).collect()[0]
        if isinstance(target, DeltaTarget):
            version = next((row.model_version for row in mentions.select("model_version").take(1)), None)
            target.write(formats.candidates(rows).withColumn("model_version", F.lit(version).cast("string")), date)
        else:
            target.write(_lines(rows, form, one_file=target.one_file))
    return counts.asDict()


def with_mentions(documents: DataFrame, mentions: DataFrame) -> DataFrame:
    """Each document that has mentions, with the list of them."""
    mention = F.struct(*mentions.drop("doc_id", "crawl_date", "model_version").columns)
    lists = mentions.groupBy("doc_id").agg(F.collect_list(mention).alias("mentions"))
    # The hint rules out a broadcast, which would pass a whole night through the driver.
    return documents.select("doc_id", "title", "text").join(lists.hint("merge"), "doc_id", "inner")


def _lines(rows: DataFrame, form: str, *, one_file: bool) -> DataFrame:
    if one_file:
        reading_order = [] if form == "docred" else [F.desc("field"), F.asc("sentence_start")]
        rows = rows.repartition(1).sortWithinPartitions("doc_id", *reading_order)
    if form == "opennre":
        return formats.opennre_lines(rows)
    lines = formats.tacred_lines(rows) if form == "tacred" else rows.select("value")
    return lines.mapInArrow(udfs.as_json_array, "value string")


@contextmanager
def _kept(rows: DataFrame) -> Iterator[None]:
    """Counting and writing are two actions, and each would tokenise the night again."""
    rows.persist(StorageLevel.DISK_ONLY)
    try:
        yield
    finally:
        rows.unpersist()


def _check_types(signatures: Signatures, mentions: DataFrame, lake: Lake) -> None:
    """A mistyped signature would replace a night's candidates with none. A type that is merely rare is no error."""
    if not signatures.types:
        return
    known = set(bundle.verify(nfetc_conf.STARTER).types)
    for rows in (mentions, lake.read("mentions")):
        if signatures.types <= known:
            return
        known |= with_ancestors(row[0] for row in rows.select(F.explode("types")).distinct().collect())
    for name in sorted(signatures.types - known):
        raise NfetcError(f"--pair names {name}, a type that no mention in the lake has.{did_you_mean(name, known)}")
