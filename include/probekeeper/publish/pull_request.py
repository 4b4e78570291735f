"""Writes the text of a pull request, with the proof that upstream's reviewers ask for. It names no curator."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from urllib.parse import quote

from sqlalchemy import Connection, Row, select

from probekeeper.curation.edits import find_entry
from probekeeper.curation.proposals import Action, State
from probekeeper.lists.dates import iso_day
from probekeeper.lists.sent import RowChange
from probekeeper.publish.changes import as_code, as_text, explorer_link, wayback_link
from probekeeper.publish.contents import publishable
from probekeeper.publish.upstream import Edit, Part
from probekeeper.store.schema.lists import decisions, proposals
from probekeeper.store.schema.observations import captures, urls
from probekeeper.urls import OONI_EXPLORER
from probekeeper.witnesses.testimony import Testimony
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)

_CHECKS_SHOWN = 5
# What GitHub takes as a pull request's text.
_MAX_CHARACTERS = 65_536


@dataclass(frozen=True, slots=True)
class _Item:
    """One change, as lines of Markdown."""

    part: Part
    heading: str
    checks: list[str]
    proof: list[str]


def title_of(name: str, edits: Sequence[Edit]) -> str:
    counts = Counter(edit.part for edit in edits)
    tally = ", ".join(f"{counts[part]} {part if counts[part] > 1 else part[:-1]}" for part in Part if counts[part])
    return f"Update the {name} list: {tally}"


def pull_request_text(ws: Workspace, name: str, edits: Sequence[Edit], decided_on: str) -> str:
    """`decided_on` is our list that has the decisions: `name`, or a theme list of that country."""
    with ws.db.read() as connection:
        items = [_item(connection, edit, name, decided_on, str(ws.settings.home)) for edit in edits]
    text = _page(title_of(name, edits), items, with_checks=True)
    if len(text) > _MAX_CHARACTERS:
        text = _page(title_of(name, edits), items, with_checks=False)
    if len(text) > _MAX_CHARACTERS:
        log.warning("The text for %s is too long for GitHub. Post its end as a comment, or split it with --only.", name)
    return text


def _page(title: str, items: Sequence[_Item], with_checks: bool) -> str:
    lines = [f"# {as_text(title)}", "", "Prepared with probekeeper. Dates are UTC."]
    for part in Part:
        if its_items := [item for item in items if item.part is part]:
            lines += ["", f"## {part.capitalize()}", ""]
        for item in its_items:
            lines += [
                f"- {item.heading}",
                *(f"  - {line}" for line in (*(item.checks if with_checks else ()), *item.proof)),
            ]
    return "\n".join(lines) + "\n"


def _item(connection: Connection, edit: Edit, name: str, decided_on: str, home: str) -> _Item:
    our_list = decided_on if edit.list_name == name else edit.list_name
    decision = _decision_behind(connection, edit, our_list)
    # A move's proof is about its old address, also where that stays and the new one is an addition.
    evidence = (decision and decision.evidence) or {}
    testimony = Testimony.of(evidence)
    this = urls.c.url == edit.url
    query = select(*captures.c["captured_at", "verdict", "reason"]).join(urls, captures.c.url_id == urls.c.id)
    latest = query.where(this, ~captures.c.void).order_by(captures.c.captured_at.desc()).limit(_CHECKS_SHOWN)
    checks, good = connection.execute(latest).all(), connection.scalar(select(urls.c.last_good_at).where(this))

    proof = []
    if decision and decision.blocking:
        stays = f"{as_code(decision.url)} stays beside it. " if decision.url != edit.url else ""
        proof.append(f"{stays}**{as_text(decision.blocking)}**")
    if testimony and testimony.sentence and testimony.sentence.lower() not in edit.reason.lower():
        proof.append(f"{as_text(testimony.sentence)}.")
    entry = find_entry(connection, our_list, edit.url)
    listed = iso_day(entry.date_added) if entry else None
    moment = good or (datetime(listed.year, listed.month, listed.day, tzinfo=UTC) if listed else None)
    seen = f"Last seen alive on {good.date()}. " if good else "" if checks or testimony else "Unchecked. "
    proof.append(seen + _links(edit, testimony, evidence.get("at_listing"), moment))

    outcome = f" {'becomes' if edit.part is Part.REPAIRS else 'as'} {as_code(edit.outcome)}" if edit.outcome else ""
    elsewhere = f" (list {as_text(edit.list_name)})" if edit.list_name != name else ""
    return _Item(
        edit.part,
        f"{as_code(edit.url)}{outcome}{elsewhere}{': ' if edit.reason else ''}{as_text(edit.reason)}",
        [f"{at.date()}: {verdict}. {as_text(publishable(reason, home))}" for at, verdict, reason in reversed(checks)],
        proof,
    )


def _decision_behind(connection: Connection, edit: Edit, list_name: str) -> Row | None:
    """Returns the last decision that made the edit. An addition's may be a move that kept the old address."""
    about = decisions.c.url == edit.url
    if edit.change is RowChange.ADDITION:
        about |= (proposals.c.target == edit.url) & (proposals.c.action != Action.MERGE)
    standing = (
        decisions.c.list_name == list_name,
        decisions.c.outcome == State.APPROVED,
        decisions.c.undone_at.is_(None),
    )
    query = select(*decisions.c["url", "blocking"], proposals.c.evidence).select_from(decisions.outerjoin(proposals))
    return connection.execute(query.where(about, *standing).order_by(decisions.c.id.desc())).first()


def _links(
    edit: Edit, testimony: Testimony | None, at_listing: Mapping[str, str] | None, alive_at: datetime | None
) -> str:
    """Gives the witnesses' links, and our own to the archive and to OONI where they have none."""
    links = [(link.label, link.url) for link in testimony.links] if testimony else []
    if at_listing and at_listing["link"] not in {url for _, url in links}:
        links.insert(0, (f"As listed, {at_listing['day']}", at_listing["link"]))
    if not any("/web/" in url for _, url in links):
        links.append(("Wayback Machine", wayback_link(edit.url, alive_at)))
    if not any(url.startswith(OONI_EXPLORER) for _, url in links):
        links.append(("OONI Explorer", explorer_link(edit.url, edit.list_name)))
    return ", ".join(
        f"[{as_text(label)}]({quote(url, safe=':/?&=%*+')})"
        for label, url in links
        if url.startswith(("http:", "https:"))
    )
