"""What a harvest needs to know of the lists and of earlier decisions."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from sqlalchemy import Row, select

from probekeeper.curation.listed import Member, load_members
from probekeeper.curation.proposals import Action, State
from probekeeper.curation.safety import load_safety
from probekeeper.curation.sensitive import category_of_address
from probekeeper.harvest.balance import Needs, Waiting, assess_needs
from probekeeper.harvest.brief import Brief
from probekeeper.harvest.country import country_languages
from probekeeper.harvest.leads import Gate, hosts_listed_by_path
from probekeeper.harvest.likeness import Wanted
from probekeeper.harvest.memory import Lesson, kept_pages, load_lessons
from probekeeper.harvest.queries import main_languages
from probekeeper.harvest.records import LeadOutcome
from probekeeper.history.status import Status
from probekeeper.lists.countries import list_country
from probekeeper.lists.records import GLOBAL
from probekeeper.meaning.extract import Extract
from probekeeper.settings import Policy
from probekeeper.store.schema.lists import curated_lists, lists, proposals
from probekeeper.store.schema.observations import captures, urls
from probekeeper.topics.pages import read_extracts
from probekeeper.urls import host_of, is_private_host, spelling_key
from probekeeper.workspace import Workspace

MAX_EXAMPLES = 60
# A category with fewer examples in the list's languages is made up to this many from other languages.
_ENOUGH_EXAMPLES = 10


@dataclass(frozen=True, slots=True)
class HarvestPlan:
    list_name: str
    country: str | None
    policy: Policy
    members: Sequence[Member]
    reference: Sequence[Member]
    languages: Sequence[str]
    needs: Needs
    # Listed pages that show what each wanted category is, the list's own first.
    examples: Sequence[Member]
    lessons: Sequence[Lesson] = ()
    # The rest is for a harvest by a brief: what it wants, and its example pages by URL, the seeds first.
    brief: Brief = field(default_factory=Brief)
    wanted: Wanted | None = None
    starts: Mapping[str, Extract] = field(default_factory=dict)


class Survey:
    """The lists as they stood when the harvest began. Proposals are read afresh."""

    def __init__(self, ws: Workspace) -> None:
        self._ws = ws
        self._safety = load_safety(ws)
        self.members: dict[str, list[Member]] = defaultdict(list)
        with ws.db.read() as connection:
            # The global list goes first: what it takes, no other may.
            self.names = sorted(connection.scalars(curated_lists), key=lambda name: (name != GLOBAL, name))
            built_here = connection.execute(select(lists.c.name, lists.c.brief).where(lists.c.origin == ""))
            self.briefs = {row.name: Brief.from_record(row.brief) for row in built_here if row.brief}
            self._countries = {name: list_country(connection, name) for name in self.names}
            for member in load_members(connection):
                if member.list_name in self.names:
                    self.members[member.list_name].append(member)
            last_good = urls.join(captures, captures.c.id == urls.c.last_good_capture_id)
            rows = connection.execute(select(urls.c.id, captures.c.fingerprint).select_from(last_good))
            self._fingerprints = {row.id: int(row.fingerprint, 16) for row in rows if row.fingerprint}

    def plan(self, list_name: str, brief: Brief | None = None) -> HarvestPlan:
        """Plans by the brief, or by the one that the list was built from, or else for the list's balance."""
        policy = self._safety.policy_for(list_name)
        members = self.members[list_name]
        reference = (
            self.members.get(policy.reference_list.lower(), []) if policy.reference_list.lower() != list_name else []
        )
        own = self.proposals([list_name])
        additions = [row for row in own if row.action == Action.ADD]
        waiting = [Waiting(row.category_code, _evidence(row, "topic")) for row in additions if row.state == State.OPEN]
        in_force = [row for row in own if row.state in (State.OPEN, State.APPROVED)]
        replaced = {
            row.url if row.action in (Action.MOVE, Action.REPAIR, Action.MERGE) else _evidence(row, "replaces")
            for row in in_force
        }
        needs = assess_needs(members, reference, waiting, replaced, policy)
        languages = list(policy.languages) or main_languages(member.language for member in members)
        with self._ws.db.read() as connection:
            retired = {member.url for member in members if not member.listed and member.status != Status.DEAD}
            lessons = [lesson for lesson in load_lessons(connection, list_name) if lesson.url not in retired]
        examples = self._examples([*members, *reference], needs.categories, languages)
        country = self._countries[list_name]
        plan = HarvestPlan(list_name, country, policy, members, reference, languages, needs, examples, lessons)
        brief = brief if brief and brief.has_theme else self.briefs.get(list_name)
        return self._by_brief(plan, brief) if brief else plan

    def gate(self, plan: HarvestPlan) -> Gate:
        neighbours = self._neighbours(plan.list_name)
        known: dict[str, LeadOutcome] = {}
        for row in self.proposals(neighbours):
            joining = row.url if row.action == Action.ADD else row.target
            if joining and row.state == State.REJECTED:
                known[spelling_key(joining)] = LeadOutcome.REJECTED
            elif joining and row.state in (State.OPEN, State.APPROVED):
                known[spelling_key(joining)] = LeadOutcome.WAITING if row.state == State.OPEN else LeadOutcome.LISTED
        for member in (member for name in neighbours for member in self.members[name]):
            known[spelling_key(member.url)] = LeadOutcome.LISTED if member.listed else LeadOutcome.REJECTED

        known = dict.fromkeys(map(spelling_key, plan.brief.seeds), LeadOutcome.SEED) | known

        def objection(url: str) -> LeadOutcome | None:
            if self._safety.objection(plan.list_name, url):
                return LeadOutcome.UNSAFE if is_private_host(host_of(url)) else LeadOutcome.DENIED
            category = category_of_address(url)
            return LeadOutcome.SENSITIVE if category and category not in plan.policy.sensitive_categories else None

        return Gate(known, objection, hosts_listed_by_path(member.url for member in plan.members if member.listed))

    def fingerprints(self, list_name: str) -> list[int]:
        """The fingerprints of the pages that are listed, waiting or rejected."""
        neighbours = self._neighbours(list_name)
        listed = (member.url_id for name in neighbours for member in self.members[name] if member.listed)
        proposed = (_evidence(row, "fingerprint") for row in self.proposals(neighbours) if row.action == Action.ADD)
        return [*filter(None, map(self._fingerprints.get, listed)), *(int(text, 16) for text in proposed if text)]

    def proposals(self, list_names: Sequence[str]) -> Sequence[Row[Any]]:
        query = select(proposals).where(proposals.c.list_name.in_(list_names), proposals.c.state != State.WITHDRAWN)
        with self._ws.db.read() as connection:
            return connection.execute(query.order_by(proposals.c.id)).all()

    def _by_brief(self, plan: HarvestPlan, brief: Brief) -> HarvestPlan:
        """Gathers the seeds, and the pages of the theme that were approved, rejected or listed by hand."""
        is_built_here = plan.list_name in self.briefs
        terms = {*brief.keywords, *brief.seeds}
        lessons = [
            lesson
            for lesson in plan.lessons
            if terms.intersection(lesson.found_for) or lesson.category == brief.category
        ]
        # An imported list has far more in a category than the theme that keywords or seeds pick out.
        members = plan.members if is_built_here or not terms else ()
        listed = {m.url_id: m.url for m in members if m.listed and brief.category in (None, m.category)}
        with self._ws.db.read() as connection:
            pages = kept_pages(connection, plan.list_name, brief.seeds)
        pages |= {lesson.url: lesson.page for lesson in lessons if lesson.is_approved}
        pages |= {listed[url_id]: page for url_id, page in read_extracts(self._ws, list(listed))}
        starts = {url: page for url, page in pages.items() if not self._safety.objection(plan.list_name, url)}
        examples = list(starts.values())[:MAX_EXAMPLES]
        rejected = [lesson.page for lesson in lessons if not lesson.is_approved][:MAX_EXAMPLES]
        spoken = [*main_languages(page.language for page in examples), *country_languages(plan.country or "")]
        return replace(
            plan,
            languages=list(plan.policy.languages or dict.fromkeys(spoken)),
            examples=[],
            brief=brief,
            wanted=Wanted(brief.category, brief.keywords, examples, rejected),
            starts=starts,
        )

    def _neighbours(self, list_name: str) -> list[str]:
        """The lists that may not hold the same URL as this one."""
        return self.names if list_name == GLOBAL else [list_name, self._countries[list_name] or list_name, GLOBAL]

    def _examples(self, nearest: list[Member], categories: frozenset[str], languages: Sequence[str]) -> list[Member]:
        everyone = [*nearest, *(member for name in self.names for member in self.members[name])]
        usable = [
            m for m in everyone if m.language and m.category in categories and (m.listed or m.status == Status.DEAD)
        ]
        chosen: dict[str, dict[int, Member]] = defaultdict(dict)
        for same_language, most in ((True, MAX_EXAMPLES), (False, _ENOUGH_EXAMPLES)):
            for member in usable:
                if (member.language in languages) == same_language and len(chosen[member.category]) < most:
                    chosen[member.category].setdefault(member.url_id, member)
        return [member for members in chosen.values() for member in members.values()]


def _evidence(proposal: Row[Any], key: str) -> Any:
    return (proposal.evidence or {}).get(key)
