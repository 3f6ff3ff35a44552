"""Tells text that is surely not English from the rest."""

import re

import pycld2

_MIN_BYTES = 80  # of letters: a name or a headline is too short to judge
_MAX_ENGLISH_PERCENT = 20
_MIN_FOREIGN_PERCENT = 50
_SAMPLE_CHARACTERS = 400
_UNPRINTABLE = re.compile("[\0-\x1f\x7f-\x9f\ufdd0-\ufdef\ufffe\uffff\U0001fffe-\U0010ffff]")  # CLD2 refuses these


def is_foreign(text: str) -> bool:
    middle = len(text) // 2
    parts = [text[:_SAMPLE_CHARACTERS], text[middle : middle + _SAMPLE_CHARACTERS], text[-_SAMPLE_CHARACTERS:]]
    sample = text if len(text) <= 3 * _SAMPLE_CHARACTERS else " ".join(parts)
    _, letters, languages = pycld2.detect(_UNPRINTABLE.sub(" ", sample), isPlainText=True)
    english = sum(percent for _, code, percent, _ in languages if code == "en")
    # Which foreign language it is may be in doubt, as between Spanish and Galician, so their shares are added.
    foreign = sum(percent for _, code, percent, _ in languages if code not in ("en", "un"))
    return bool(letters >= _MIN_BYTES and english < _MAX_ENGLISH_PERCENT and foreign >= _MIN_FOREIGN_PERCENT)
