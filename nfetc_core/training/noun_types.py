"""Carries noun labels over to another list of types: by a fixed map, by name, and by hypernym."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from nfetc_core.datasets.type_files import TypeMap
from nfetc_core.hierarchy import Hierarchy
from nfetc_core.records import Example

_SIGHTINGS, _IMPLIED_SHARE = 3, 0.7


def extend_noun_map(fixed: TypeMap, hierarchy: Hierarchy, labelled: Iterable[Example]) -> TypeMap:
    """A hypernym is a noun that nearly always comes with another in `labelled`, as "athlete" does with "sprinter"."""
    known = {name.rsplit("/", 1)[-1]: (name,) for name in hierarchy.types} | dict(fixed)
    company: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for example in labelled:
        for mention in example.mentions:
            for noun in mention.labels:
                company[noun].update(mention.labels)
    implied = {}
    for noun, others in company.items():
        hypernyms = [
            other for other, count in others.items() if count >= max(_SIGHTINGS, _IMPLIED_SHARE * others[noun])
        ]
        if types := tuple(name for other in hypernyms for name in known.get(other, ())):
            implied[noun] = types
    return implied | known
