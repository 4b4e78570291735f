"""A proposal's card, which must be enough for someone who cannot read the page."""

import re
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Row

from probekeeper.categories import CATEGORIES
from probekeeper.curation.cautions import proposal_warning
from probekeeper.curation.kinds import kind_of
from probekeeper.curation.opinions import opinions_on
from probekeeper.curation.rights import ALL_RIGHTS
from probekeeper.lists.countries import list_country
from probekeeper.store.schema.lists import entries
from probekeeper.store.schema.observations import urls
from probekeeper.web.evidence import Evidence, Excerpt, gather_evidence
from probekeeper.web.queries import rows_of
from probekeeper.witnesses.records import ProofLink, place_name
from probekeeper.witnesses.testimony import Testimony
from probekeeper.workspace import Workspace

_WITNESSES = {"rdap": "Domain registry", "archive": "Web archive", "ooni": "OONI's probes"}
_CATEGORY_CODE = re.compile(rf"(?<= )(?:{'|'.join(CATEGORIES)})\b")


@dataclass(frozen=True, slots=True)
class Card:
    # What we ourselves found.
    reason: str
    # The row that it is about, unless the URL is new.
    row: Row[Any] | None
    evidence: Evidence
    # A page that was looked at and not stored: a candidate, or a successor.
    new_page: Excerpt | None
    # What each witness said, by its name in words.
    witnesses: dict[str, str]
    links: list[ProofLink]
    is_blocked: bool
    blocking: str
    opinions: list[Row[Any]]
    needs_two: bool


def make_card(ws: Workspace, proposal: Row[Any]) -> Card:
    name, testimony = proposal.list_name, Testimony.of(proposal.evidence)
    with ws.db.read() as connection:
        row = connection.execute(
            rows_of(ALL_RIGHTS).where(entries.c.list_name == name, urls.c.url == proposal.url)
        ).first()
        warning, country = proposal_warning(connection, proposal), list_country(connection, name)
        opinions = opinions_on(connection, [proposal.id])
    links = list(testimony.links) if testimony else []
    if then := (proposal.evidence or {}).get("at_listing"):
        links.append(ProofLink(f"Archived when listed, {then['day']}", then["link"]))
    return Card(
        _own_reason(proposal.reason, testimony),
        row,
        gather_evidence(ws, proposal.url),
        Excerpt.of_candidate(proposal.evidence or {}),
        _what_witnesses_said(testimony) if testimony else {},
        links,
        bool(warning),
        warning or _blocking(ws, proposal, testimony, country),
        opinions,
        ws.settings.policy_for(name).approvers > 1 and not proposal.urgent,
    )


def _own_reason(reason: str, testimony: Testimony | None) -> str:
    """Leaves out the witnesses' words, which have a place of their own, and spells out categories."""
    if testimony and testimony.sentence:
        reason = re.sub(rf"[;.] {re.escape(testimony.sentence)}\.$", ".", reason, flags=re.IGNORECASE)
    return _CATEGORY_CODE.sub(lambda code: f"“{CATEGORIES[code[0]]}”", reason)


def _what_witnesses_said(testimony: Testimony) -> dict[str, str]:
    said = {name: "; ".join(opinion.clauses) or "knows nothing" for name, opinion in testimony.opinions.items()}
    said = dict.fromkeys(testimony.failed, "did not answer") | said
    return {_WITNESSES.get(name, name): f"{text[0].upper()}{text[1:]}." for name, text in said.items()}


def _blocking(ws: Workspace, proposal: Row[Any], testimony: Testimony | None, country: str | None) -> str:
    if testimony and testimony.blocked_in is not None:
        places = ", ".join(place_name(seen.country) for seen in testimony.blocked_in)
        here = f"No blocking was seen {f'in {place_name(country)}' if country else 'anywhere'}."
        is_here = any(seen.country == country or not country for seen in testimony.blocked_in)
        return f"Yes, in {places}." if is_here else f"{here} It is blocked in {places}." if places else here
    if (proposal.evidence or {}).get("source") == "ooni":
        return "Yes. It was found because OONI's probes saw it blocked."
    if kind_of(proposal.action).removes_row and ws.settings.blocking_source != "off":
        return "Not known yet. It is looked up when you approve, and you are warned if it is."
    return "Not known. OONI Explorer may have measurements."
