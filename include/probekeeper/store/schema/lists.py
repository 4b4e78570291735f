"""Lists, their rows, and what curators are asked and decide."""

from sqlalchemy import (
    Boolean,
    Column,
    ColumnElement,
    Float,
    ForeignKey,
    Index,
    Integer,
    Table,
    Text,
    UniqueConstraint,
    false,
    func,
    select,
)

from probekeeper.store.schema.base import Id, Json, Moment, metadata
from probekeeper.store.schema.observations import urls

lists = Table(
    "lists",
    metadata,
    Column("name", Text, primary_key=True),
    # The file, folder or git URL that it was last imported from, without credentials. Empty if a harvest made it.
    Column("origin", Text, nullable=False),
    Column("licence", Text),
    Column("credit", Text),
    Column("imported_at", Moment, nullable=False),
    # Visited and scored, but never published or curated. It is fixed when the list is first imported.
    Column("study_only", Boolean, nullable=False, server_default=false()),
    # A theme list's country, in lower case. Null where the list's name says it.
    Column("country", Text),
    # The category, keywords and seeds that harvests look for. Null for a list that is harvested for its balance.
    Column("brief", Json),
)

entries = Table(
    "entries",
    metadata,
    Column("id", Id, primary_key=True),
    Column("list_name", Text, ForeignKey("lists.name"), nullable=False),
    Column("url_id", Id, ForeignKey("urls.id"), nullable=False, index=True),
    # Upstream's order; rows added here have none, and come last.
    Column("position", Integer),
    Column("category_code", Text, nullable=False),
    Column("category_description", Text, nullable=False),
    # YYYY-MM-DD, or empty.
    Column("date_added", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("notes", Text, nullable=False),
    Column("in_upstream", Boolean, nullable=False),
    # Our own decisions, which a re-import leaves alone.
    Column("added_here", Boolean, nullable=False, server_default=false()),
    Column("retired", Boolean, nullable=False, server_default=false()),
    Column("category_override", Text),
    # Why the row last changed, in words that may be published.
    Column("change_reason", Text),
    Column("changed_at", Moment),
    UniqueConstraint("list_name", "url_id"),
)

proposals = Table(
    "proposals",
    metadata,
    Column("id", Id, primary_key=True),
    Column("list_name", Text, ForeignKey("lists.name"), nullable=False),
    Column("action", Text, nullable=False),
    Column("url", Text, nullable=False, index=True),
    # The URL that would take its place, or empty.
    Column("target", Text, nullable=False, server_default=""),
    Column("category_code", Text, nullable=False),
    # The step that raised it.
    Column("raised_by", Text, nullable=False),
    # Names the facts behind it: after a rejection it returns only if they change.
    Column("grounds", Text, nullable=False, server_default=""),
    # Why a URL should leave: dead, unreachable, unsafe or spam. For the first two, when that case was first raised.
    Column("concern", Text, nullable=False, server_default=""),
    Column("since", Moment),
    Column("reason", Text, nullable=False),
    # Published in the reason's place, where that quotes something private.
    Column("public_reason", Text),
    Column("evidence", Json),
    # confirmed, if an independent witness agrees, or unconfirmed.
    Column("strength", Text, nullable=False, server_default="unconfirmed"),
    Column("urgent", Boolean, nullable=False, server_default=false()),
    Column("priority", Float, nullable=False),
    # open, approved, rejected or withdrawn.
    Column("state", Text, nullable=False),
    Column("created_at", Moment, nullable=False),
    Index(None, "state", "list_name"),
)

# The action under which the log has a whole list's removal.
DROP_LIST = "drop list"

decisions = Table(
    "decisions",
    metadata,
    Column("id", Id, primary_key=True),
    Column("proposal_id", Id, ForeignKey("proposals.id"), index=True),
    Column("list_name", Text),
    Column("url", Text, nullable=False, index=True),
    Column("action", Text, nullable=False),
    # approved or rejected; or an opinion, which changes nothing yet: suggested, opposed or endorsed.
    Column("outcome", Text, nullable=False),
    # The category that the person chose, if any.
    Column("category_code", Text, nullable=False, server_default=""),
    # Who, and their note: private, never published.
    Column("actor", Text, nullable=False),
    Column("note", Text, nullable=False, server_default=""),
    Column("decided_at", Moment, nullable=False),
    # The rows as they were before, for undo.
    Column("before", Json),
    Column("undone_at", Moment),
    Column("undone_by", Text),
    # Where the row was still blocked when it was to leave, in words that may be published.
    Column("blocking", Text, nullable=False, server_default=""),
)

# The changes that were exported for upstream. A theme list's are under its country's name.
sent_changes = Table(
    "sent_changes",
    metadata,
    Column("list_name", Text, primary_key=True),
    Column("url", Text, primary_key=True),
    # removal, addition or category.
    Column("change", Text, primary_key=True),
    # The new address or category, or empty.
    Column("becomes", Text, nullable=False),
    Column("sent_at", Moment, nullable=False),
    # sent, merged or declined.
    Column("state", Text, nullable=False),
    Column("set_by_hand", Boolean, nullable=False),
)

# URLs that died together.
incidents = Table(
    "incidents",
    metadata,
    Column("id", Id, primary_key=True),
    Column("description", Text, nullable=False),
    # {URL id: the time of its first strike}
    Column("members", Json, nullable=False),
    Column("opened_at", Moment, nullable=False),
    Column("ended_at", Moment),
)

study_lists = select(lists.c.name).where(lists.c.study_only)
curated_lists = select(lists.c.name).where(~lists.c.study_only)
is_curated = entries.c.list_name.not_in(study_lists.correlate(None))
# A row is on its list when upstream or a curator put it there and nobody took it off.
is_listed = (entries.c.in_upstream | entries.c.added_here) & ~entries.c.retired
# Retired URLs are still visited, in case they revive.
is_watched = entries.c.in_upstream | entries.c.added_here | entries.c.retired
# A curator's category wins over upstream's.
current_category = func.coalesce(entries.c.category_override, entries.c.category_code).label("category_code")
# Conditions on `urls`.
is_on_a_list = select(entries.c.id).where(entries.c.url_id == urls.c.id, is_listed, is_curated).exists()
is_visited = select(entries.c.id).where(entries.c.url_id == urls.c.id, is_watched).exists() & ~urls.c.purged


def is_visited_for(list_name: str | None) -> ColumnElement[bool]:
    """Matches the URLs that a cycle over this list may visit. None stands for all lists."""
    if list_name is None:
        return is_visited
    own = entries.c.url_id == urls.c.id, entries.c.list_name == list_name
    return select(entries.c.id).where(*own, is_watched).exists() & ~urls.c.purged
