"""Judging a version, recording the verdict, and moving the alias."""

import json
import sys
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from nfetc_core.bundle import checksum, verify
from nfetc_core.datasets import read_examples
from nfetc_core.errors import NfetcError
from nfetc_jobs.gate.checks import Check, run_checks
from nfetc_jobs.gate.policy import Policy
from nfetc_jobs.gate.scorecard import measure
from nfetc_jobs.registry import resolve_model
from nfetc_jobs.registry.champion import crown, current_champion, tag_version, version_uri

# A bootstrap over fewer sentences than this finds certainty where there is none.
MIN_SENTENCES = 10
_LONGEST_TAG = 5_000


class Refused(NfetcError):
    exit_code = 3


@dataclass(frozen=True)
class Verdict:
    verdict: Literal["promoted", "refused", "already champion"]
    version: str
    compared_with: str | None
    checks: list[Check]
    reasons: list[str]


def promote(version: str, data: Path, policy: Policy, *, device: str = "cpu") -> Verdict:
    candidate = resolve_model(version_uri(version))
    examples = list(read_examples(data))
    if (labelled := sum(bool(example.mentions) for example in examples)) < MIN_SENTENCES:
        raise NfetcError(f"{data} has {labelled} labelled sentences. The gate needs {MIN_SENTENCES} to judge at all.")
    champion = current_champion()
    if champion == version:
        return Verdict("already champion", version, champion, [], [])
    fingerprint = checksum(data)
    seen = any(source.sha256 == fingerprint for source in verify(candidate.path).sources)
    if seen:
        print(f"Warning: version {version} was trained on {data}, which flatters it here.", file=sys.stderr)

    old = None if champion is None else measure(resolve_model(version_uri(champion)).path, examples, device=device)
    checks = run_checks(measure(candidate.path, examples, device=device), old, policy)
    reasons = [str(check) for check in checks if not check.passed]
    if not reasons:
        crown(version, replacing=champion)
    verdict = Verdict("refused" if reasons else "promoted", version, champion, checks, reasons)
    record = {
        "verdict": verdict.verdict,
        "reasons": "; ".join(reasons or map(str, checks)),
        "compared_with": champion or "none",
        "data": f"{data.name} sha256:{fingerprint}" + (", which it was trained on" if seen else ""),
        "policy": json.dumps(asdict(policy)),
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
    }
    tag_version(version, {f"nfetc.gate.{key}": value[:_LONGEST_TAG] for key, value in record.items()})
    return verdict
