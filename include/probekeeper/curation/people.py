"""Invites people to lists, signs them in, and takes their rights away."""

import hashlib
import secrets
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, Row, delete, insert, select, update

from probekeeper.curation.digests import check_notify_url
from probekeeper.curation.lookups import require_list
from probekeeper.curation.opinions import end_first_approvals
from probekeeper.curation.proposals import POLICY, RECOVERY
from probekeeper.curation.rights import GRANTABLE, Rights, Role
from probekeeper.errors import InputError
from probekeeper.store.database import hold_until_commit
from probekeeper.store.schema.lists import decisions
from probekeeper.store.schema.people import people, sign_ins
from probekeeper.workspace import Workspace

# The name in the log of one who holds the token and has given no other.
COORDINATOR = "coordinator"
INVITATION_LASTS = timedelta(days=7)
SESSION_LASTS = timedelta(days=180)
MAX_NAME_LENGTH = 80
# Where `serve` listens by default.
LOCAL_ADDRESS = "http://127.0.0.1:8765"
_JOINERS = "\u200c\u200d"


@dataclass(frozen=True, slots=True)
class Person:
    name: str
    # By list: suggest, decide or publish.
    roles: dict[str, str]
    in_airflow: bool
    gets_digest: bool
    invited_at: datetime
    joined_at: datetime | None

    @property
    def rights(self) -> Rights:
        return Rights({name: GRANTABLE[word] for name, word in self.roles.items()})

    @property
    def state(self) -> str:
        return "revoked" if not self.roles else "joined" if self.joined_at or self.in_airflow else "invited"


def load_people(connection: Connection) -> list[Person]:
    return [_person(row) for row in connection.execute(select(people).order_by(people.c.name))]


def checked_name(connection: Connection, name: str) -> tuple[str, Row[Any] | None]:
    """Returns the name as the log would have it, and the person who has it in any letter case."""
    tidy = " ".join(unicodedata.normalize("NFKC", name).split())
    bare = tidy.translate(dict.fromkeys(map(ord, _JOINERS)))
    if not (0 < len(bare) <= MAX_NAME_LENGTH and bare.isprintable()):
        raise InputError(f"A name needs 1 to {MAX_NAME_LENGTH} characters that can be seen.")
    if bare.casefold() in (POLICY, RECOVERY):
        raise InputError(f"The log uses the name {tidy} for probekeeper itself. Choose another.")
    return tidy, next(
        (row for row in connection.execute(select(people)) if row.name.casefold() == tidy.casefold()), None
    )


def invite(
    ws: Workspace,
    name: str,
    list_names: Sequence[str] = (),
    role: str = "decide",
    *,
    in_airflow: bool = False,
    notify: str | None = None,
) -> str | None:
    """Gives a person a role on these lists, beside those they have. Returns the secret of a new link, if they use one.

    `notify` is an Apprise URL for their digest; an empty one turns that off.
    """
    if role not in GRANTABLE:
        raise InputError(f"{role[:30]} is not a role. Choose from {', '.join(GRANTABLE)}.")
    granted = {require_list(ws, list_name): role for list_name in list_names}
    digest = {} if notify is None else {"notify": check_notify_url(notify) if notify.strip() else None}
    with ws.db.write() as connection:
        hold_until_commit(connection, "curation")
        name, known = checked_name(connection, name)
        if name.casefold() == COORDINATOR:
            raise InputError(f"The log uses the name {name} for whoever holds the token. Choose another.")
        if known and in_airflow and not known.in_airflow:
            raise InputError(f"{known.name} signs in by a link, so an Airflow login cannot have that name.")
        if not (roles := (known.roles if known else {}) | granted):
            raise InputError(f"Name at least one list for {name}.")
        if known:
            person_id, in_airflow = known.id, known.in_airflow
            connection.execute(update(people).where(people.c.id == person_id).values(roles=roles, **digest))
            if GRANTABLE[role] < Role.DECIDE:
                theirs = decisions.c.actor == known.name, decisions.c.list_name.in_(granted)
                end_first_approvals(connection, COORDINATOR, ws.now(), *theirs)
        else:
            added = insert(people).values(name=name, roles=roles, in_airflow=in_airflow, invited_at=ws.now(), **digest)
            person_id = connection.execute(added.returning(people.c.id)).scalar_one()
        if in_airflow:
            return None
        # Only the newest link works.
        connection.execute(delete(sign_ins).where(sign_ins.c.person_id == person_id, sign_ins.c.is_invitation))
        return _new_secret(connection, person_id, ws.now() + INVITATION_LASTS, is_invitation=True)


def invitation_link(address: str, secret: str) -> str:
    """The secret follows a #, so neither a proxy's log nor a chat's preview of the link gets it."""
    return f"{address.rstrip('/')}/join#{secret}"


def revoke(ws: Workspace, actor: str, name: str, list_names: Sequence[str] = ()) -> None:
    """Takes a person off these lists, or off all and signs them out. Their first approvals there no longer count."""
    with ws.db.write() as connection:
        hold_until_commit(connection, "curation")
        name, known = checked_name(connection, name)
        if known is None:
            raise InputError(f"Nobody has the name {name}. `probekeeper people list` shows who there is.")
        lost = {list_name.lower() for list_name in list_names} or set(known.roles)
        if unknown := lost - known.roles.keys():
            raise InputError(f"{known.name} has no role on {min(unknown)}.")
        roles = {list_name: role for list_name, role in known.roles.items() if list_name not in lost}
        ended = {} if roles else {"notify": None, "joined_at": None}
        connection.execute(update(people).where(people.c.id == known.id).values(roles=roles, **ended))
        if not roles:
            connection.execute(delete(sign_ins).where(sign_ins.c.person_id == known.id))
        theirs = decisions.c.actor == known.name, decisions.c.list_name.in_(lost)
        end_first_approvals(connection, actor, ws.now(), *theirs)


def accept_invitation(ws: Workspace, secret: str) -> str | None:
    """Uses the invitation up. Returns the secret of a session, or None if it is unknown, used or too old."""
    with ws.db.write() as connection:
        used = delete(sign_ins).where(*_is_valid(secret, ws.now()), sign_ins.c.is_invitation)
        if (person_id := connection.scalar(used.returning(sign_ins.c.person_id))) is None:
            return None
        connection.execute(delete(sign_ins).where(sign_ins.c.expires_at <= ws.now()))
        connection.execute(update(people).where(people.c.id == person_id).values(joined_at=ws.now()))
        return _new_secret(connection, person_id, ws.now() + SESSION_LASTS, is_invitation=False)


def end_session(ws: Workspace, secret: str) -> None:
    with ws.db.write() as connection:
        connection.execute(delete(sign_ins).where(sign_ins.c.secret_hash == _hashed(secret)))


def person_in_session(ws: Workspace, secret: str) -> Person | None:
    query = select(people).join(sign_ins).where(*_is_valid(secret, ws.now()), ~sign_ins.c.is_invitation)
    with ws.db.read() as connection:
        return _person(row) if (row := connection.execute(query).first()) else None


def person_in_airflow(ws: Workspace, login: str) -> Person | None:
    """Returns the person whose rights an Airflow login has been given."""
    with ws.db.read() as connection:
        named = (person for person in load_people(connection) if person.name.casefold() == login.casefold())
        return next((person for person in named if person.in_airflow), None)


def _person(row: Row[Any]) -> Person:
    return Person(row.name, row.roles, row.in_airflow, row.notify is not None, row.invited_at, row.joined_at)


def _new_secret(connection: Connection, person_id: int, expires_at: datetime, *, is_invitation: bool) -> str:
    secret = secrets.token_urlsafe(32)
    values = {"person_id": person_id, "is_invitation": is_invitation, "expires_at": expires_at}
    connection.execute(insert(sign_ins).values(secret_hash=_hashed(secret), **values))
    return secret


def _is_valid(secret: str, now: datetime) -> tuple[Any, Any]:
    return sign_ins.c.secret_hash == _hashed(secret), sign_ins.c.expires_at > now


def _hashed(secret: str) -> str:
    """A secret has 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode("utf-8", "replace")).hexdigest()
