"""One run on one crawl date: stage, plan, check, publish, and only then enter it in `runs`."""

import datetime as dt
import time
import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import astuple
from functools import cached_property
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from nfetc_core.crawl.identity import OUTCOMES
from nfetc_core.crawl.listing import InputFile
from nfetc_core.crawl.records import ReadOptions
from nfetc_core.errors import NfetcError
from nfetc_jobs.lake import quality, staging
from nfetc_jobs.lake.forgetting import Forgotten
from nfetc_jobs.lake.ledger import FAILED, SUCCEEDED, Ledger, load_ledger
from nfetc_jobs.lake.locks import is_unfinished, lock_lake, publishing
from nfetc_jobs.lake.pins import ModelChooser, Pin, same_results
from nfetc_jobs.lake.plan import Totals, make_plan, total
from nfetc_jobs.lake.publish import Publisher
from nfetc_jobs.lake.tables import Lake, sql_is_in
from nfetc_jobs.spark import count_task_slots, plain_errors

_TABLES = ("records", "documents", "mentions", "quarantine", "runs")


def run_night(
    lake: Lake,
    date: dt.date,
    files: list[InputFile],
    *,
    models: ModelChooser,
    options: ReadOptions,
    max_quarantined: float | None = None,
) -> dict[str, Any]:
    """Bring the date up to date with these files. Returns the run's summary."""
    with lock_lake(lake):
        started = time.monotonic()
        for table in _TABLES:
            lake.create(table)
        ledger = load_ledger(lake, date)
        run = _Run(lake, date, ledger, models, models.for_run(date, ledger.pin), command="run", started=started)
        with run.recording_failure():
            run.stage(files, options)
            return run.finish(max_quarantined=max_quarantined)


def backfill_night(lake: Lake, date: dt.date, *, models: ModelChooser) -> dict[str, Any] | None:
    """Retype the date's documents. Returns None where that model has typed them already."""
    with lock_lake(lake):
        ledger = load_ledger(lake, date)
        pin = models.for_backfill(ledger.pin)
        if ledger.pin and same_results(pin, ledger.pin) and not is_unfinished(lake, date):
            return None
        run = _Run(lake, date, ledger, models, pin, command="backfill", started=time.monotonic())
        with run.recording_failure():
            return run.finish()


class _Run:
    def __init__(
        self, lake: Lake, date: dt.date, ledger: Ledger, models: ModelChooser, pin: Pin, *, command: str, started: float
    ) -> None:
        for table in _TABLES:
            lake.check(table)
        self.lake, self.date, self.ledger, self.models, self.pin = lake, date, ledger, models, pin
        self.command, self.started, self.sequence = command, started, ledger.sequence + 1
        self.run_id = f"{dt.datetime.now(dt.UTC):%Y%m%dT%H%M%S}-{uuid.uuid4().hex[:8]}"
        # After a writer died, `documents` is no guide to what `mentions` holds.
        self.whole_date = command == "backfill" or ledger.pin is None or is_unfinished(lake, date)
        self.files: dict[str, str] = {}
        self.replaced: set[str] = set()
        self.unchanged_files = 0
        self.totals = Totals()
        self.types: Counter[str] = Counter()
        self.problems: list[dict[str, Any]] = []
        self.timings: dict[str, float] = {}
        self.summary: dict[str, Any] = {}

    @cached_property
    def slots(self) -> int:
        return count_task_slots(self.lake.spark)

    @cached_property
    def forgotten(self) -> Forgotten:
        return Forgotten.load(self.lake)

    def stage(self, files: list[InputFile], options: ReadOptions) -> None:
        known = self.ledger.files
        # Reading a file with other options is as good as replacing it.
        settings = "" if options == ReadOptions() else f" {astuple(options)}"
        changed = [f for f in files if f.uri not in known or known[f.uri].fingerprint != f.fingerprint + settings]
        self.files = {file.uri: file.fingerprint + settings for file in changed}
        self.replaced = self.files.keys() & known.keys()
        self.unchanged_files = len(files) - len(changed)
        self.ledger.admit(self.run_id, self.files.items())
        if changed:
            with self._timed("read"):
                arrivals = [(file, known[file.uri].arrival) for file in changed]
                records = staging.parse_files(self.lake.spark, arrivals, options, self.slots)
                # They count for nothing until `runs` says that this run succeeded.
                records = records.withColumns({"crawl_date": F.lit(self.date), "run_id": F.lit(self.run_id)})
                self.lake.append("records", self.forgotten.redact(records))

    def finish(self, *, max_quarantined: float | None = None) -> dict[str, Any]:
        if not self.files and not self.whole_date:
            return self._record(SUCCEEDED)
        live = f"{sql_is_in('run_id', self.ledger.live_runs())} AND NOT ({self.ledger.replaced_records()})"
        records = self.forgotten.redact(self.lake.read("records", self.date).where(live))
        plan = make_plan(records, self.lake.read("documents", self.date), retype_all=self.whole_date).persist()
        try:
            mine = F.lit(True) if self.command == "backfill" else F.col("run_id") == self.run_id
            with self._timed("plan"):
                self.totals = total(plan, counted=mine)
                if self.files:
                    self._check(records.where(mine), max_quarantined)
            self._publish(Publisher(lake=self.lake, date=self.date, records=records, plan=plan, totals=self.totals))
        finally:
            plan.unpersist()
        return self.summary

    def _check(self, records: DataFrame, max_quarantined: float | None) -> None:
        read, quarantined = self.totals.outcomes.total(), self.totals.outcomes["quarantined"]
        if not read:
            raise NfetcError(f"{min(self.files)} holds no records, so nothing was changed.")
        if self.totals.problems:
            self.problems = quality.commonest_problems(records)
            quality.check_share(quarantined=quarantined, read=read, limit=max_quarantined, problems=self.problems)
        if self.replaced:
            quality.check_replacements(records, self.replaced)

    def _publish(self, publisher: Publisher) -> None:
        actions = self.totals.actions
        has_typing = self.whole_date or actions["add_mentions"] or actions["drop_mentions"]
        folder = self.models.folder(self.pin) if has_typing else None
        has_quarantine = self.totals.outcomes["quarantined"] or self.replaced or is_unfinished(self.lake, self.date)
        with publishing(self.lake, self.date):
            # Typing is the step that is long and can fail, so it goes before anything else that readers see.
            if folder:
                with self._timed("type"):
                    device = self.models.request.device
                    publisher.write_mentions(
                        self.pin, folder, device=device, slots=self.slots, whole_date=self.whole_date
                    )
                with self._timed("count"):
                    self.types = publisher.count_new_types(whole_date=self.whole_date)
            with self._timed("store"):
                publisher.write_documents()
                if has_quarantine:
                    publisher.write_quarantine()
            self._record(SUCCEEDED)

    @contextmanager
    def recording_failure(self) -> Iterator[None]:
        try:
            with plain_errors():
                yield
        except Exception as error:
            with suppress(Exception):  # Spark itself may be gone, and the first error matters more
                self._record(FAILED, str(error) if isinstance(error, NfetcError) else type(error).__name__)
            raise

    def _record(self, status: str, error: str | None = None) -> dict[str, Any]:
        seconds = time.monotonic() - self.started
        row = {
            "run_id": self.run_id,
            "command": self.command,
            "crawl_date": self.date,
            "status": status,
            **self.pin._asdict(),
            "started_at": dt.datetime.now(dt.UTC) - dt.timedelta(seconds=seconds),
            "seconds": round(seconds, 3),
            "timings": self.timings,
            "records_read": self.totals.outcomes.total(),
            **{outcome: self.totals.outcomes[outcome] for outcome in OUTCOMES},
            "words": self.totals.words,
            "mentions": self.types.total(),
        }
        files = [{"path": path, "fingerprint": fingerprint} for path, fingerprint in self.files.items()]
        stored = row | {"sequence": self.sequence, "error": error, "files": files}
        self.lake.append("runs", self.lake.rows("runs", [stored]))
        self.summary = row | {
            "documents": self.totals.actions["add_mentions"],
            "words_per_second": round(self.totals.words / seconds),
            "files_read": len(files),
            "files_unchanged": self.unchanged_files,
            "top_types": dict(self.types.most_common(10)),
            "problems": self.problems,
        }
        return self.summary

    @contextmanager
    def _timed(self, step: str) -> Iterator[None]:
        start = time.monotonic()
        yield
        self.timings[step] = round(time.monotonic() - start, 3)
