"""Type signatures: which types a relation's head and tail may have."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

from nfetc_core.errors import NfetcError
from nfetc_core.hierarchy import ANY_DESCENDANT, with_ancestors

ANY = "*"


class Roles(NamedTuple):
    """Bit i is set where a mention can be that side of signature i."""

    head: int
    tail: int


@dataclass(frozen=True)
class Signatures:
    """A pair fits if its head and tail have the two types of any one signature, or their descendants."""

    sides: tuple[tuple[str, str], ...]

    @classmethod
    def parse(cls, written: Iterable[str]) -> Self:
        """No signature at all lets every pair through."""
        sides = []
        for signature in written:
            parts = [part.strip().removesuffix(ANY_DESCENDANT).rstrip("/") for part in signature.split(":")]
            if len(parts) != 2 or not all(parts):
                raise NfetcError(f"{signature!r} is not a signature. Write HEAD:TAIL, such as /person:/organization.")
            sides.append((parts[0], parts[1]))
        return cls(tuple(sides) or ((ANY, ANY),))

    @property
    def types(self) -> set[str]:
        return {name for signature in self.sides for name in signature} - {ANY}

    def roles(self, types: Iterable[str]) -> Roles:
        """A pair fits where `roles(head).head & roles(tail).tail` is not zero."""
        has = with_ancestors(types) | {ANY}
        return Roles(
            *(sum((name in has) << bit for bit, name in enumerate(side)) for side in zip(*self.sides, strict=True))
        )
