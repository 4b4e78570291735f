"""Mounts the review app at /probekeeper, behind Airflow's login, and puts it in the menu.

Whoever may see the publishing DAG may look, and whoever may trigger it may decide. A decision starts that DAG.
A login that `probekeeper people invite --airflow` has named gets those rights instead.
"""

from functools import cache
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import urlsplit

from airflow.configuration import conf
from airflow.plugins_manager import AirflowPlugin

if TYPE_CHECKING:
    from fastapi import FastAPI

PREFIX = "/probekeeper"
ADDRESS = f"{urlsplit(conf.get('api', 'base_url', fallback='')).path.rstrip('/')}{PREFIX}"
PUBLISHING_DAG = "probekeeper_publish"
JOB_DAG = "probekeeper_review_job"
CURATED_LISTS = "probekeeper_curated_lists"


@cache
def _build_app() -> "FastAPI":
    from airflow.api_fastapi.app import get_auth_manager
    from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity, DagDetails
    from airflow.api_fastapi.core_api.security import get_user
    from airflow.exceptions import AirflowNotFoundException
    from airflow.models import Connection
    from fastapi import Depends, HTTPException

    from probekeeper.operations.connections import open_with_connections
    from probekeeper.web.access import Curator
    from probekeeper.web.app import create_app
    from probekeeper.workspace import Workspace

    def login(user: Annotated[Any, Depends(get_user)]) -> Curator:
        may, dag = get_auth_manager().is_authorized_dag, DagDetails(id=PUBLISHING_DAG)
        if not may(method="GET", details=dag, user=user):
            raise HTTPException(403, f"The review app needs the right to see the DAG {PUBLISHING_DAG}.")
        return Curator(user.get_name(), may(method="POST", access_entity=DagAccessEntity.RUN, details=dag, user=user))

    def find_connection(name: str) -> Any:
        try:
            return Connection.get_connection_from_secrets(name)
        except AirflowNotFoundException:
            return None

    opened: list[Workspace] = []

    def workspace() -> Workspace:
        """Returns a workspace for the current settings, and reuses its database pool until they change."""
        current = open_with_connections(find_connection)
        if not opened or opened[0].settings != current.settings:
            opened[:] = [current]
        return opened[0]

    return create_app(workspace, login, _start_publishing, _start_job)


def _start_publishing(curator: str) -> None:
    """Starts publishing by an asset event, not a trigger, so that many quick decisions share one run."""
    from airflow.assets.manager import asset_manager
    from airflow.models import DagModel
    from airflow.models.asset import AssetModel
    from airflow.utils.session import create_session
    from sqlalchemy import select

    from probekeeper.errors import ServiceError

    with create_session() as session:
        dag = session.get(DagModel, PUBLISHING_DAG)
        asset = session.scalar(select(AssetModel).where(AssetModel.name == CURATED_LISTS))
        if dag is None or asset is None or dag.is_paused:
            raise ServiceError(f"The DAG {PUBLISHING_DAG} is paused or not loaded.")
        asset_manager.register_asset_change(asset=asset, extra={"decided_by": curator}, session=session)


def _start_job(job_id: int) -> None:
    from airflow.api.common.trigger_dag import trigger_dag
    from airflow.models import DagModel
    from airflow.utils.types import DagRunTriggeredByType

    from probekeeper.errors import ServiceError

    dag = DagModel.get_dagmodel(JOB_DAG)
    if dag is None or dag.is_paused:
        raise ServiceError(f"The DAG {JOB_DAG} is paused or not loaded. Ask the operator.")
    trigger_dag(JOB_DAG, triggered_by=DagRunTriggeredByType.UI, conf={"job": job_id}, replace_microseconds=False)


class AddSlash:
    """Sends the app's address without its last slash to the app. Airflow's own pages would take it otherwise."""

    def __init__(self, app: Any) -> None:
        self._app = app

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        from starlette.responses import RedirectResponse

        is_bare = scope["type"] == "http" and scope["path"] in (PREFIX, ADDRESS)
        await (RedirectResponse(f"{ADDRESS}/") if is_bare else self._app)(scope, receive, send)


class LazyApp:
    """Builds the app at its first request. Every task loads the plugins, but only the API server needs it."""

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        await _build_app()(scope, receive, send)


class ProbekeeperPlugin(AirflowPlugin):
    name = "probekeeper"
    fastapi_apps = [{"name": "probekeeper", "app": LazyApp(), "url_prefix": PREFIX}]
    # A tab of its own: the frame that Airflow offers would block the links to the Wayback Machine and OONI.
    external_views = [{"name": "probekeeper", "destination": "nav", "category": "browse", "href": f"{ADDRESS}/"}]
    fastapi_root_middlewares = [{"name": "probekeeper", "middleware": AddSlash}]
