"""Parses input files into records, on the executors."""

import heapq
from functools import partial, reduce

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from nfetc_core.crawl.columnar import needed_columns
from nfetc_core.crawl.listing import DELTA, InputFile
from nfetc_core.crawl.records import ReadOptions
from nfetc_udfs.crawl import RECORD_SCHEMA, read_files, read_table_rows

_BYTES_PER_TASK = 256 << 20
_COST_OF_OPENING = 4096  # in bytes

Arrival = tuple[InputFile, int]


def parse_files(spark: SparkSession, files: list[Arrival], options: ReadOptions, slots: int) -> DataFrame:
    schema = from_arrow_schema(RECORD_SCHEMA)
    parts = []
    if tasks := share_out([(file, arrival) for file, arrival in files if file.format != DELTA], slots):
        numbers = spark.range(len(tasks), numPartitions=len(tasks))
        parts.append(numbers.mapInArrow(partial(read_files, tasks, options), schema))
    for file, arrival in files:
        if file.format == DELTA:
            table = spark.read.format("delta").load(file.uri)
            columns = ["`{}`".format(name.replace("`", "``")) for name in needed_columns(table.columns, options)]
            parts.append(table.select(columns).mapInArrow(partial(read_table_rows, file.uri, arrival, options), schema))
    return reduce(lambda some, more: some.unionByName(more), parts)


def share_out(files: list[Arrival], slots: int) -> list[list[Arrival]]:
    """Tasks of even size: a task for each tiny file would take longer to start than to run."""
    count = min(len(files), max(slots, sum(file.size for file, _ in files) // _BYTES_PER_TASK))
    tasks: list[list[Arrival]] = [[] for _ in range(count)]
    loads = [(0, number) for number in range(count)]
    for file, arrival in sorted(files, key=lambda item: -item[0].size):
        load, number = loads[0]
        tasks[number].append((file, arrival))
        heapq.heapreplace(loads, (load + file.size + _COST_OF_OPENING, number))
    return tasks
