"""What every route is given: the workspace, the person with their rights, and a way to answer with a page."""

from dataclasses import dataclass, replace
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Path, Query, Request
from fastapi.responses import HTMLResponse
from pydantic import AfterValidator, Field

from probekeeper.curation.lookups import require_list
from probekeeper.curation.people import person_in_airflow
from probekeeper.curation.rights import ALL_RIGHTS, Rights, Role
from probekeeper.store.database import storable
from probekeeper.web.access import Curator, require_own_page
from probekeeper.web.queries import health
from probekeeper.web.templating import render
from probekeeper.web.unpublished import Unpublished, find_unpublished
from probekeeper.workspace import Workspace

Text = Annotated[str, Field(max_length=4000), AfterValidator(storable)]
RowId = Annotated[int, Path(ge=1, lt=2**63)]
PageNumber = Annotated[int, Query(ge=1, le=10**6)]


def identify() -> Curator:
    """Returns the signed-in curator. Each app overrides this with its login."""
    raise HTTPException(401, "This app has no login.")


@dataclass(frozen=True)
class Viewer:
    request: Request
    ws: Workspace
    name: str
    rights: Rights

    def own_list(self, list_name: str, role: Role = Role.LOOK) -> str:
        """Returns the list's name as it is stored, if the person has this role on it."""
        self.rights.require(role, list_name.lower())
        return require_list(self.ws, list_name)

    def unpublished(self, *, even_if_held: bool = False) -> Unpublished:
        found = find_unpublished(self.ws, even_if_held=even_if_held)
        return replace(found, changes=[change for change in found.changes if self.rights.on(change.list_name)])

    def page(self, template: str, **values: Any) -> HTMLResponse:
        # Called only by the templates that show it.
        values.setdefault("find_unpublished", self.unpublished)
        return render(self.request, template, viewer=self, **values)

    def list_page(self, template: str, list_name: str, **values: Any) -> HTMLResponse:
        """Draws one of a list's tabs."""
        with self.ws.db.read() as connection:
            [found] = health(connection, self.ws.now(), self.rights, list_name)
        role = min(self.rights.on(list_name), Role.LOOK) if found.study_only else self.rights.on(list_name)
        needs_two = self.ws.settings.policy_for(list_name).approvers > 1
        return self.page(template, list=found, role=role, needs_two=needs_two, **values)


def _viewing(request: Request, curator: Annotated[Curator, Depends(identify)]) -> Viewer:
    ws, name, rights = request.app.state.workspace(), curator.name, curator.rights
    request.state.home = ws.settings.home
    if rights is None and (person := person_in_airflow(ws, name)):
        name, rights = person.name, person.rights
    rights = rights or (ALL_RIGHTS if curator.may_decide else Rights(everywhere=Role.LOOK))
    if not rights.highest:
        raise HTTPException(403, "You have no lists here now. Ask the coordinator.")
    return Viewer(request, ws, name, rights)


Viewing = Annotated[Viewer, Depends(_viewing)]


def _changing(viewer: Viewing) -> Viewer:
    require_own_page(viewer.request)
    if viewer.rights.highest < Role.SUGGEST:
        raise HTTPException(403, "You can look, but not decide. Ask the coordinator to give your login a list.")
    return viewer


# One who may change something. Each route still checks the right to change what it is asked to.
Changing = Annotated[Viewer, Depends(_changing)]
