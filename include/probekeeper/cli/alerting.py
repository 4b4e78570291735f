"""Tells the webhook when a command that runs unattended fails."""

from typing import Any

import typer

from probekeeper.cli.common import COMMAND, WORKSPACE, GroupedCommands
from probekeeper.errors import ProbekeeperError

# What the DAGs do, and cron does where there is no Airflow.
_UNATTENDED = frozenset(
    {
        "run",
        "publish",
        "harvest",
        "successors",
        "topics fit",
        "stale",
        "report",
        "refresh-signatures",
        "prune",
        "backup",
    }
)


class AlertingCommands(GroupedCommands):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except (typer.Exit, typer.Abort, BrokenPipeError):
            raise
        except Exception as error:
            command, is_foreseen = ctx.meta.get(COMMAND), isinstance(error, ProbekeeperError)
            # A cycle that has begun sends its own alerts.
            is_told = command == "run" and is_foreseen and WORKSPACE in ctx.meta
            if command in _UNATTENDED and not is_told:
                from probekeeper.services.alerts import alert_failure

                # The text of any other error is unchecked, and could hold a credential.
                cause = str(error) if is_foreseen else "Its output has the cause."
                alert_failure(f"`{command}` failed. {cause}", home=ctx.params["home"])
            raise
