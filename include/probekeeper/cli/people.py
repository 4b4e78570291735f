"""Commands with which a coordinator gives people rights in the review app."""

import sys
from dataclasses import asdict
from typing import Annotated, Any

import typer

from probekeeper.cli.common import (
    Commands,
    Format,
    FormatOption,
    current_user,
    one_line,
    open_workspace,
    print_records,
)

app = typer.Typer()
_people = typer.Typer(
    cls=Commands,
    no_args_is_help=True,
    help="Invite, list and revoke the review app's people.\n\nExample: probekeeper people invite heron --list ke",
)
app.add_typer(_people, name="people")

_Name = Annotated[str, typer.Argument(help="A pseudonym. The others on the same lists see it.")]


@_people.command()
def invite(
    name: _Name,
    list_names: Annotated[
        list[str] | None, typer.Option("--list", metavar="NAME", help="A list of theirs. May be repeated.")
    ] = None,
    role: Annotated[str, typer.Option(help="What they may do on these lists: suggest, decide or publish.")] = "decide",
    notify: Annotated[
        str | None, typer.Option(metavar="URL", help="An Apprise URL for their digest. Empty turns it off.")
    ] = None,
    airflow: Annotated[
        bool, typer.Option("--airflow", help="The name is an Airflow login, which gets only these rights, and no link.")
    ] = False,
) -> None:
    """Give a person a role on lists, and print a link that signs them in once. Run it again for a new link.

    Example: probekeeper people invite heron --list ke --list ug --role decide
    """
    from probekeeper.curation import people

    ws = open_workspace()
    if secret := people.invite(ws, name, list_names or (), role.lower(), in_airflow=airflow, notify=notify):
        print(people.invitation_link(ws.settings.review_url or people.LOCAL_ADDRESS, secret))
        told = f"Send this link to them alone. It works once, within {people.INVITATION_LASTS.days} days."
        print(told + " For others to reach the app, set review_url." * (not ws.settings.review_url), file=sys.stderr)
    else:
        print(one_line(f"The Airflow login {name} now has only the rights that `probekeeper people list` shows."))


@_people.command("list")
def list_people(output: FormatOption = Format.TEXT) -> None:
    """Show who may do what. Keep it private.

    Example: probekeeper people list
    """
    from probekeeper.curation.people import load_people

    with open_workspace().db.read() as connection:
        records: list[dict[str, Any]] = [asdict(person) | {"state": person.state} for person in load_people(connection)]
    if output is Format.TEXT:
        for record in records:
            record["roles"] = ", ".join(f"{name}: {role}" for name, role in record["roles"].items())
    print_records(records, output, ("name", "state", "in_airflow", "gets_digest", "roles"), "Nobody has been invited.")


@_people.command()
def revoke(
    name: _Name,
    list_names: Annotated[
        list[str] | None, typer.Option("--list", metavar="NAME", help="Only this list. May be repeated.")
    ] = None,
) -> None:
    """Take a person's rights away, at once. Their decisions stay.

    Example: probekeeper people revoke heron
    """
    from probekeeper.curation import people

    people.revoke(open_workspace(), current_user(), name, list_names or ())
    print(one_line(f"{name} has no rights {'on ' + ', '.join(list_names) if list_names else 'now'}."))
