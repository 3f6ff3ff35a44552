"""From a summary to HTML. The page has no script: links and CSS do the clicking."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from nfetc_core.crawl import storage
from nfetc_core.errors import NfetcError
from nfetc_core.hierarchy import path_to
from nfetc_core.highlight import templates
from nfetc_jobs.report.summary import MOST_TYPES, Night, Summary

_SHIFTS = 6
_ROOTS_IN_MIX = 10


@dataclass
class Node:
    name: str
    anchor: str
    ancestors: list["Node"]
    count: int = 0
    """Mentions of this type or of any below it."""
    children: list["Node"] = field(default_factory=list)

    @property
    def label(self) -> str:
        return self.name.rpartition("/")[2].replace("_", " ") or "All types"

    @property
    def unrefined(self) -> int:
        return self.count - sum(child.count for child in self.children)


def render(summary: Summary) -> str:
    *earlier, night = summary.nights
    mixes = {entry.date: _by_root(entry.types) for entry in summary.nights}
    roots = [name for name, _ in sum(mixes.values(), Counter[str]()).most_common(_ROOTS_IN_MIX)]
    return (
        templates("nfetc_jobs.report")
        .get_template("report.html")
        .render(
            summary=summary,
            night=night,
            earlier=earlier,
            nodes=type_tree(night.types),
            mixes=mixes,
            roots=roots,
            shifts=largest_shifts(night, earlier),
        )
    )


def type_tree(counts: Counter[str]) -> list[Node]:
    """Every node, the top one first. Children are in order of size."""
    top = Node("", "all-types", [], counts.total())
    nodes = {"": top}
    for leaf, _ in counts.most_common(MOST_TYPES):
        parent = top
        for name in path_to(leaf):
            if name not in nodes:
                nodes[name] = Node(name, f"type-{len(nodes)}", [*parent.ancestors, parent])
                parent.children.append(nodes[name])
            parent = nodes[name]
    for leaf, count in counts.items():
        for name in nodes.keys() & path_to(leaf):
            nodes[name].count += count
    for node in nodes.values():
        node.children.sort(key=lambda child: -child.count)
    return list(nodes.values())


def largest_shifts(night: Night, earlier: list[Night]) -> list[tuple[str, float, float]]:
    """The types whose share of mentions moved most: each with its percentage tonight and on the earlier nights."""
    usual = sum((entry.types for entry in earlier), Counter[str]())
    if not usual or not night.types:
        return []
    totals = night.types.total(), usual.total()
    shares = [
        (name, 100 * night.types[name] / totals[0], 100 * usual[name] / totals[1]) for name in night.types + usual
    ]
    return sorted(shares, key=lambda share: -abs(share[1] - share[2]))[:_SHIFTS]


def _by_root(counts: Counter[str]) -> Counter[str]:
    roots = Counter[str]()
    for name, count in counts.items():
        roots[path_to(name)[0]] += count
    return roots


def save(page: str, out: str) -> str:
    """Returns where the page went."""
    out = storage.normalise(out)
    system, path = storage.file_system(out)
    try:
        if not storage.is_remote(out):
            Path(path).parent.mkdir(parents=True, exist_ok=True)
        with system.open_output_stream(path, compression=None, metadata={"Content-Type": "text/html"}) as file:
            file.write(page.encode())
    except OSError as error:
        raise NfetcError(f"Cannot write {out}: {error}") from error
    return out
