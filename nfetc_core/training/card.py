"""The model card that every bundle carries."""

from nfetc_core.bundle import Manifest


def model_card(manifest: Manifest, *, notes: str) -> str:
    measures = list(dict.fromkeys(name for scores in manifest.scores.values() for name in scores))
    lines = [
        f"# {manifest.name}",
        "",
        f"An nfetc bundle: the `{manifest.model.architecture}` architecture, with {len(manifest.types)} types. "
        "`manifest.json` lists them, with the recipe and each source's checksum.",
        "",
        "## Sources",
        "",
        "| Source | Licence | Mentions |",
        "|---|---|---:|",
        *(f"| {source.name} | {source.licence} | {source.mentions:,} |" for source in manifest.sources),
        "",
        "## Scores",
        "",
        "Dev data chose the epoch and the thresholds, so only test scores are unbiased.",
        "",
        f"| Data | {' | '.join(measures)} |",
        "|---|" + "---:|" * len(measures),
    ]
    for name, scores in manifest.scores.items():
        cells = (f"{scores[m]:.{3 if m == 'calibration_error' else 1}f}" if m in scores else "" for m in measures)
        lines.append(f"| {name} | {' | '.join(cells)} |")
    return "\n".join([*lines, "", notes]).rstrip() + "\n"
