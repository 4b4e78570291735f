"""Checks a brief against its list, reads its seeds, and only then creates or changes the list."""

from typing import Any

from sqlalchemy import Row, insert, select, update

from probekeeper.curation.safety import Safety
from probekeeper.curation.sensitive import SENSITIVE, categories_by_wording, category_of_address
from probekeeper.errors import InputError
from probekeeper.harvest.brief import Brief
from probekeeper.harvest.candidates import LEAST_WORDS
from probekeeper.harvest.memory import remember
from probekeeper.harvest.records import SEEDS, Candidate, Findings, Lead, LeadOutcome
from probekeeper.lists.countries import country_name, stored_countries
from probekeeper.lists.records import GLOBAL
from probekeeper.lists.sources import checked_list_name
from probekeeper.meaning.extract import extract_page
from probekeeper.store.database import hold_until_commit
from probekeeper.store.schema.lists import lists
from probekeeper.verdicts.records import ALIVE, Flag
from probekeeper.visits.checking import Visit, check_newcomers
from probekeeper.workspace import Workspace


def apply_brief(ws: Workspace, list_name: str, given: Brief) -> tuple[str, Brief]:
    """Returns the list's name and all that to look for. Raises InputError, and then nothing has changed."""
    name = checked_list_name(list_name)
    with ws.db.read() as connection:
        known = connection.execute(select(lists).where(lists.c.name == name)).first()
        countries = stored_countries(connection)
    if known is None and not (given.keywords or given.seeds):
        raise InputError(f"There is no list named {name}. To build it, give at least one --keyword or --seed.")
    if known and known.study_only:
        raise InputError(f"{name} is for study only, so nothing is harvested for it. Choose another name.")
    country = _country_to_store(name, known, given.country)
    # An imported list goes on being harvested for its balance, so its brief lasts for one harvest.
    is_built_here = known is None or not known.origin
    brief = given.over(Brief.from_record(known.brief)) if known and is_built_here else given
    safety = Safety(ws.settings, countries | ({name: country} if country else {}))
    if brief.category in safety.denied_categories(name):
        raise InputError(f"deny_categories does not allow {brief.category} on {name}. Choose another category.")
    if brief.category in SENSITIVE.difference(safety.policy_for(name).sensitive_categories):
        raise InputError(
            f"{brief.category} could endanger volunteers, and sensitive_categories does not allow it in "
            f"[lists.{country or name}]. Choose another category."
        )
    seeds = _read_seeds(ws, name, given.seeds, safety)
    values = {"country": country, **({"brief": brief.as_record()} if is_built_here and brief.has_theme else {})}
    with ws.db.write() as connection:
        hold_until_commit(connection, "curation")
        if not connection.execute(update(lists).where(lists.c.name == name).values(values)).rowcount:
            connection.execute(insert(lists).values(name=name, origin="", imported_at=ws.now(), **values))
        remember(connection, name, seeds, ws.now())
    return name, brief


def _country_to_store(name: str, known: Row[Any] | None, given: str | None) -> str | None:
    stored = known.country if known else None
    own = stored or (name if country_name(name) else None)
    if given and name == GLOBAL:
        raise InputError("The global list is for every country. Leave out --country, or choose another name.")
    if given and own and given != own:
        raise InputError(f"{name} is a list for {country_name(own)}. For {country_name(given)}, choose another name.")
    return stored if own else given


def _read_seeds(ws: Workspace, name: str, urls: tuple[str, ...], safety: Safety) -> Findings:
    # A denied seed is not even fetched.
    _refuse({url: safety.objection(name, url) for url in urls})
    visits = {visit.snapshot.url: visit for visit in check_newcomers(ws, urls)}
    _refuse({url: _fault(visits[url], name, safety) for url in urls})
    seeds = Findings()
    for url in urls:
        if reading := visits[url].reading:
            seeds.note(Candidate(Lead(url, url, SEEDS, ""), extract_page(reading)), LeadOutcome.SEED)
    return seeds


def _fault(visit: Visit, name: str, safety: Safety) -> str | None:
    judgement, addresses = visit.judgement, visit.snapshot.addresses_touched()
    for address in addresses:
        if objection := safety.objection(name, address):
            return f"It leads to {address}. {objection}"
    if Flag.UNSAFE in judgement.flags or judgement.verdict not in ALIVE:
        return f"It is {judgement.verdict} today. {judgement.reason}"
    if visit.reading is None or len(extract_page(visit.reading).all_words()) < LEAST_WORDS:
        return "It has too little text to learn from."
    shown = {*categories_by_wording(visit.reading), *map(category_of_address, [visit.snapshot.url, *addresses])}
    if barred := sorted(SENSITIVE.intersection(shown).difference(safety.policy_for(name).sensitive_categories)):
        return f"It looks like {barred[0]}, which sensitive_categories does not allow."
    return None


def _refuse(faults: dict[str, str | None]) -> None:
    if found := [f"The seed {url} cannot be used. {fault}" for url, fault in faults.items() if fault]:
        raise InputError(" ".join([*found, "Nothing was changed. Leave it out, or give another page."]))
