"""Which languages a text is in, by CLD2."""

import re
from typing import Any, NamedTuple

import pycld2

from probekeeper.reading.words import without_controls

UNDETERMINED = "und"
# CLD2 keeps some withdrawn codes, and tells the two Chinese scripts apart.
_CODES = {"un": UNDETERMINED, "xxx": UNDETERMINED, "iw": "he", "jw": "jv", "zh-Hant": "zh"}
_SAMPLE_PIECES = 4
_PIECE_CHARACTERS = 400
_ASTRAL = re.compile("[\U0001f000-\U0010ffff]")


class LanguageRun(NamedTuple):
    # ISO 639-1 where there is such a code; "und" if unsure.
    language: str
    text: str


def main_language(text: str) -> str:
    """The language of most of the text, judged from pieces spread over it."""
    if len(text) > _SAMPLE_PIECES * _PIECE_CHARACTERS:
        step = len(text) // _SAMPLE_PIECES
        text = " ".join(text[n * step : n * step + _PIECE_CHARACTERS] for n in range(_SAMPLE_PIECES))
    try:
        found = _detect(text.encode())
    except (UnicodeError, pycld2.error):
        found = _detect(_encoded(text))
    return _code(found[2][0][1])


def language_runs(text: str) -> tuple[LanguageRun, ...]:
    """The text cut where its language changes."""
    data = _encoded(text)
    starts: list[tuple[int, str]] = []
    for offset, _, _, code in _detect(data, returnVectors=True)[3]:
        if not starts or starts[-1][1] != _code(code):
            starts.append((offset if starts else 0, _code(code)))
    starts = starts or [(0, UNDETERMINED)]
    ends = [offset for offset, _ in starts[1:]] + [len(data)]
    return tuple(
        LanguageRun(language, piece)
        for (start, language), end in zip(starts, ends, strict=True)
        if (piece := data[start:end].decode(errors="ignore").strip())
    )


def _encoded(text: str) -> bytes:
    # CLD2 refuses a whole text for one control character or non-character.
    return _ASTRAL.sub(lambda m: "" if ord(m[0]) & 0xFFFE == 0xFFFE else m[0], without_controls(text)).encode()


def _detect(data: bytes, **options: bool) -> Any:
    return pycld2.detect(data, isPlainText=True, **options)


def _code(code: str) -> str:
    return UNDETERMINED if code.startswith("xx-") else _CODES.get(code, code)
