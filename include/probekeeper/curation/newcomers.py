"""Checks that a URL is safe before it is added to a list."""

import logging
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Row

from probekeeper.curation.refusals import NotLiveError
from probekeeper.curation.safety import Safety, check_settings, load_safety
from probekeeper.curation.sensitive import categories_by_wording
from probekeeper.errors import InputError
from probekeeper.lists.cleaning import clean_url
from probekeeper.verdicts.records import DEAD, Flag, Verdict
from probekeeper.visits.checking import Visit, check_newcomers
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)


def vet_addition(ws: Workspace, list_name: str, url: str, *, must_be_live: bool = False) -> str | None:
    """Visits the URL and returns any warnings. Raises InputError if it, or anywhere that it leads, is unsafe."""
    url, safety = clean_url(url), load_safety(ws)
    # A denied URL is not even fetched.
    if objection := safety.objection(list_name, url):
        raise InputError(f"{url} may not join {list_name}. {objection}")
    [visit] = check_newcomers(ws, [url])
    if danger := _danger(visit, list_name, safety):
        raise InputError(danger)
    judgement = visit.judgement
    today = [] if judgement.verdict is Verdict.LIVE else [f"{url} is {judgement.verdict} today. {judgement.reason}"]
    if today and must_be_live:
        raise NotLiveError(today[0])
    return " ".join([*today, *check_settings(ws)]) or None


def vet_again(ws: Workspace, newcomers: Sequence[tuple[Row[Any], str]]) -> dict[int, str | None]:
    """Visits the URLs that old proposals would list. Returns, by proposal id, what now speaks against each."""
    safety, categories = load_safety(ws), {url: [proposal.category_code] for proposal, url in newcomers}
    visits = {visit.snapshot.url: visit for visit in check_newcomers(ws, categories, categories)}
    faults = {}
    for proposal, url in newcomers:
        judgement = visits[url].judgement
        is_lost = judgement.verdict in DEAD or Flag.SPAM in judgement.flags
        fault = f"{url} is no longer the page that was proposed. {judgement.reason}" if is_lost else None
        faults[proposal.id] = _danger(visits[url], proposal.list_name, safety) or fault
        if not faults[proposal.id] and judgement.verdict is not Verdict.LIVE:
            log.warning("%s is %s today. %s", url, judgement.verdict, judgement.reason)
    return faults


def _danger(visit: Visit, list_name: str, safety: Safety) -> str | None:
    refusal = f"{visit.snapshot.url} may not join {list_name}"
    if Flag.UNSAFE in visit.judgement.flags:
        return f"{refusal}. {visit.judgement.reason}"
    for hop in visit.snapshot.addresses_touched():
        if objection := safety.objection(list_name, hop):
            return f"{refusal}: it leads to {hop}. {objection}"
    if visit.reading and (objection := safety.category_objection(list_name, categories_by_wording(visit.reading))):
        return f"{refusal}, by the words on its page. {objection}"
    return None
