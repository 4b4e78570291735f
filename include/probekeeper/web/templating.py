"""Draws pages, and makes values fit to be shown."""

import re
from datetime import datetime
from typing import Any

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from probekeeper.categories import CATEGORIES, UNCATEGORISED
from probekeeper.curation.kinds import KINDS
from probekeeper.curation.proposals import State
from probekeeper.curation.rights import GRANTABLE, Role
from probekeeper.lists.countries import country_name
from probekeeper.logs import escaped
from probekeeper.meaning.gist import language_name
from probekeeper.publish.changes import explorer_link, wayback_link
from probekeeper.reading.languages import UNDETERMINED
from probekeeper.urls import without_credentials

_VERDICTS = {
    "live": "working",
    "moved": "moved",
    "gone": "gone",
    "parked": "parked or for sale",
    "placeholder": "an empty default page",
    "changed": "a different site",
    "blocked": "a block page",
    "unknown": "no clear answer",
}
_DONE = {
    "add": "Added",
    "retire": "Retired",
    "recategorise": "Recategorised",
    "pin": "Pinned",
    "unpin": "Unpinned",
    "accept": "Accepted the page",
}
_ANSWERS = {
    "approved": "Approved",
    "rejected": "Rejected",
    "suggested": "Suggested",
    "opposed": "Advised against",
    "endorsed": "Gave the first approval of",
}
# The folders of an absolute path or an S3 address, but not of a web page's.
_FOLDERS = re.compile(r"""(?<![^\s("'“`])(?:s3:/|sqlite://)?/+(?:[^\s/]+/)+""")


def without_paths(request: Request, text: str) -> str:
    """Takes the server's folders and passwords out of a message, which volunteers may see."""
    if home := getattr(request.state, "home", None):
        text = text.replace(f"{home}/", "").replace(str(home), "the home")
    return _FOLDERS.sub("", without_credentials(text))


def deed(decision: Any) -> str:
    """Says what an entry in the log of decisions did."""
    if decision.outcome == State.APPROVED and not decision.proposal_id:
        return _DONE.get(decision.action, decision.action.capitalize())
    return f"{_ANSWERS.get(decision.outcome, decision.outcome)} “{decision.action}”"


def _day(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%d}" if moment else "never"


def _fact(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{str(name).replace('_', ' ')} {_fact(item)}" for name, item in value.items())
    if isinstance(value, list):
        return ", ".join(map(_fact, value))
    return f"{value:.2f}" if isinstance(value, float) else str(value)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


_TEMPLATES = Environment(
    loader=PackageLoader("probekeeper.web"),
    autoescape=True,
    # Markup is left alone: it is the templates' own, or a value that a form must send back as it was.
    finalize=lambda value: value if hasattr(value, "__html__") or not isinstance(value, str) else escaped(value),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(
    country=lambda name: country_name(name) or "",
    category=lambda code: CATEGORIES.get(code, code),
    language=lambda code: "" if code in (None, "", UNDETERMINED) else language_name(code),
    verdict=lambda verdict: _VERDICTS.get(verdict, verdict),
    deed=deed,
    day=_day,
    minute="{:%Y-%m-%d %H:%M}".format,
    wayback=wayback_link,
    explorer=explorer_link,
    fact=_fact,
    number="{:,}".format,
    counted=_counted,
)
_TEMPLATES.globals.update(
    KINDS=KINDS,
    Role=Role,
    GRANTABLE=GRANTABLE,
    CATEGORIES={code: name for code, name in sorted(CATEGORIES.items(), key=lambda c: c[1]) if code != UNCATEGORISED},
)


def render(request: Request, template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    state = request.app.state
    common = {
        # Inside Airflow the app is mounted under a prefix.
        "base": request.scope.get("root_path", ""),
        "runs_alone": state.runs_alone,
        "publishes_itself": bool(state.start_publishing),
        "without_paths": lambda text: without_paths(request, text),
    }
    return HTMLResponse(_TEMPLATES.get_template(template).render(**common, **values), status)
