"""What every route is given: the workspace, the curator, and a way to answer with a page."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Annotated, Any

import pycountry
from fastapi import Depends, HTTPException, Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from probekeeper.categories import CATEGORIES, UNCATEGORISED
from probekeeper.curation.kinds import KINDS
from probekeeper.logs import escaped
from probekeeper.publish.changes import explorer_link, wayback_link
from probekeeper.web.access import Curator, require_own_page
from probekeeper.web.queries import find_unpublished
from probekeeper.workspace import Workspace


def _country(list_name: str) -> str:
    country = pycountry.countries.get(alpha_2=list_name.upper())
    return getattr(country, "common_name", country.name) if country else ""


def _day(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%d}" if moment else "never"


def _minute(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M}"


def _fact(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{str(name).replace('_', ' ')} {_fact(item)}" for name, item in value.items())
    if isinstance(value, list):
        return ", ".join(map(_fact, value))
    return f"{value:.2f}" if isinstance(value, float) else str(value)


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
    country=_country,
    day=_day,
    minute=_minute,
    wayback=wayback_link,
    explorer=explorer_link,
    fact=_fact,
    number="{:,}".format,
)
_TEMPLATES.globals.update(
    KINDS=KINDS,
    CATEGORIES={code: name for code, name in sorted(CATEGORIES.items()) if code != UNCATEGORISED},
)


def identify() -> Curator:
    """Returns the signed-in curator. Each app overrides this with its login."""
    raise HTTPException(401, "This app has no login.")


def render(request: Request, template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    # Inside Airflow the app is mounted under a prefix.
    base, state = request.scope.get("root_path", ""), request.app.state
    common = {"base": base, "asks_for_token": state.asks_for_token, "publishes_itself": bool(state.start_publishing)}
    return HTMLResponse(_TEMPLATES.get_template(template).render(**common, **values), status)


@dataclass(frozen=True)
class _PageRequest:
    request: Request
    curator: Annotated[Curator, Depends(identify)]

    @cached_property
    def ws(self) -> Workspace:
        return self.request.app.state.workspace()

    def page(self, template: str, **values: Any) -> HTMLResponse:
        # Called only by the templates that show it.
        values.setdefault("find_unpublished", lambda: find_unpublished(self.ws))
        return render(self.request, template, curator=self.curator, **values)


Viewing = Annotated[_PageRequest, Depends()]


def _deciding(viewer: Viewing) -> _PageRequest:
    require_own_page(viewer.request)
    if not viewer.curator.may_decide:
        raise HTTPException(403, "You can look, but not decide. Ask for the right to trigger the publishing DAG.")
    return viewer


Deciding = Annotated[_PageRequest, Depends(_deciding)]
