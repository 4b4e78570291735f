"""Short pages that lead nowhere: refusals and errors in words that no signature has."""

import re

from probekeeper.verdicts.kinds import Finding, PageKind
from probekeeper.verdicts.pages.cues import SOME_PROSE, Cues
from probekeeper.verdicts.records import Verdict
from probekeeper.verdicts.signatures import find_phrases

_FEW_WORDS, _SHORT_NOTICE = 40, 1000
# The model's chance that the page is live.
_UNLIKELY, _VERY_UNLIKELY = 0.25, 0.1
_TROUBLE = frozenset({"mishap", "refusal", "error", "denied", "challenge", "maintenance"})
# An IP address, a request's id, a refusal's status code, or a place in a program.
_MACHINE_DETAILS = re.compile(
    r"\b(?:\d{1,3}(?:\.\d{1,3}){3}|[0-9a-f]{8}-[0-9a-f]{4}-|[0-9a-f]{16,32}\b)"
    r"|^(?:40[0-35-9]|429|451|50[0-9])\b(?![ .,-]?\d)|\.(?:php|py|java|cs|rb|asp|cfm)\W{1,3}(?:(?:on )?line )?\d",
    re.I | re.M,
)


def find_dead_end(cues: Cues, odds: dict[Verdict, float]) -> Finding | None:
    if cues.size > _SHORT_NOTICE or cues.own_links > 1 or cues.discusses or cues.reading.frames or cues.fields:
        return None
    is_live, evidence = odds.get(Verdict.LIVE, 0), {"text_size": cues.size, "dead_end": True}
    # Anything shorter may be all that the page is for, such as our own address or a stream's.
    is_notice = _FEW_WORDS < cues.size < SOME_PROSE
    if cues.size > _FEW_WORDS and _MACHINE_DETAILS.search(f"{cues.reading.title}\n{cues.reading.text}"):
        # The model knows little of rare languages.
        is_trouble = is_live < _UNLIKELY or (is_notice and cues.is_untitled)
    else:
        hits = find_phrases(cues.plain_title + cues.plain_text)
        is_trouble = is_live < _UNLIKELY and any(hit.subject in _TROUBLE for hit in hits)
    is_strange = is_notice and is_live < _VERY_UNLIKELY
    # A firewall answers a made-up path alike, which would make a doubtful page `gone`.
    if (is_trouble and PageKind.NOT_FOUND not in cues.found) or (is_strange and odds.get(Verdict.UNKNOWN, 0) >= 0.5):
        return Finding(PageKind.ERROR, evidence)
    return Finding(PageKind.DOUBTFUL, evidence) if is_trouble or (is_strange and not cues.has_own_subject) else None
