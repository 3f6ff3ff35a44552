"""Paired sentences in each format's own terms: pure functions of DataFrames."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

# TACRED's loaders insist on a parse. This is what they map an unknown tag to.
_UNPARSED = "<UNK>"


def candidates(sentences: DataFrame) -> DataFrame:
    """One row for each pair, with its two mentions as `head` and `tail`."""
    pairs = sentences.select("*", F.explode("pairs").alias("pair"))
    head, tail = (F.col("mentions")[F.col(f"pair.{side}")] for side in ("head", "tail"))
    candidate_id = F.concat_ws(":", head["mention_id"], tail["mention_id"]).alias("candidate_id")
    return pairs.select(candidate_id, *sentences.drop("pairs").columns, head.alias("head"), tail.alias("tail"))


def opennre_lines(sentences: DataFrame) -> DataFrame:
    """OpenNRE reads lines with `eval`, so they hold no null, no boolean and no escaped emoji."""

    def argument(mention: Column) -> Column:
        start, end = mention["token_start"], mention["token_end"]
        return F.struct(
            F.array_join(F.slice("tokens", start + 1, end - start), " ").alias("name"),
            F.array(start, end).alias("pos"),
            *(mention[name].alias(name) for name in ("type", "types", "scores", "mention_id")),
        )

    return _json_lines(
        candidates(sentences),
        token=F.col("tokens"),
        h=argument(F.col("head")),
        t=argument(F.col("tail")),
        relation=F.lit("NA"),
        id=F.col("candidate_id"),
        doc_id=F.col("doc_id"),
    )


def tacred_lines(sentences: DataFrame) -> DataFrame:
    def argument(prefix: str, mention: Column) -> dict[str, Column]:
        return {
            f"{prefix}_start": mention["token_start"],
            f"{prefix}_end": mention["token_end"] - 1,
            **{f"{prefix}_{name}": mention[name] for name in ("type", "types", "scores", "mention_id")},
        }

    def tag(_: Column, position: Column) -> Column:
        around = F.filter("mentions", lambda it: (it["token_start"] <= position) & (position < it["token_end"]))
        return F.coalesce(F.try_element_at(around, F.lit(-1))["type"], F.lit("O"))  # The last is the innermost.

    def for_each_token(value: str) -> Column:
        return F.array_repeat(F.lit(value), F.size("tokens"))

    return _json_lines(
        candidates(sentences.withColumn("tags", F.transform("tokens", tag))),
        id=F.col("candidate_id"),
        docid=F.col("doc_id"),
        relation=F.lit("no_relation"),
        token=F.col("tokens"),
        **argument("subj", F.col("head")),
        **argument("obj", F.col("tail")),
        stanford_ner=F.col("tags"),
        stanford_pos=for_each_token(_UNPARSED),
        stanford_head=for_each_token("0"),
        stanford_deprel=for_each_token(_UNPARSED),
    )


def _json_lines(rows: DataFrame, **fields: Column) -> DataFrame:
    record = F.struct(*(value.alias(name) for name, value in fields.items()))
    return rows.select(F.to_json(record, {"ignoreNullFields": "true"}).alias("value"))
