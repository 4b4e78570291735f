"""URLs, what was seen at them, and what was concluded."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    Integer,
    LargeBinary,
    Table,
    Text,
    UniqueConstraint,
    false,
)

from probekeeper.store.schema.base import Id, Json, Moment, metadata

urls = Table(
    "urls",
    metadata,
    Column("id", Id, primary_key=True),
    Column("url", Text, nullable=False, unique=True),
    Column("host", Text, nullable=False),
    Column("spelling", Text, nullable=False, index=True),
    # A hash of the registered domain: URLs that share servers fall in one shard.
    Column("shard_key", Integer, nullable=False),
    Column("pinned", Boolean, nullable=False, server_default=false()),
    # Its content was purged, and is not to be fetched or stored again.
    Column("purged", Boolean, nullable=False, server_default=false()),
    # From here on, a curator has accepted the site as it is.
    Column("baseline_from", Moment),
    # When a witness last said that it lives, though we could not reach it.
    Column("vouched_at", Moment),
    # The rest is derived from captures.
    Column("status", Text, nullable=False, server_default="unchecked"),
    Column("status_since", Moment),
    Column("strikes", Integer, nullable=False, server_default="0"),
    Column("verdict", Text),
    Column("reason", Text),
    Column("last_capture_id", Id),
    Column("last_checked_at", Moment),
    # The latest capture with evidence or a flag: a time-out since then takes nothing back.
    Column("telling_capture_id", Id),
    Column("last_good_capture_id", Id),
    Column("last_good_at", Moment),
    Column("next_visit_at", Moment),
    # It has captures that its status does not reflect yet.
    Column("unsettled", Boolean, nullable=False, server_default=false()),
    # Its verdicts were reached against a baseline that no longer holds, as when an older capture arrives late.
    Column("needs_rejudging", Boolean, nullable=False, server_default=false()),
)

# How the key of an audit's cycle begins.
AUDIT_KEY = "audit "

cycles = Table(
    "cycles",
    metadata,
    Column("id", Id, primary_key=True),
    # Names the run, so that a retried task finds its cycle again.
    Column("key", Text, nullable=False, unique=True),
    Column("live", Boolean, nullable=False),
    Column("visit_all", Boolean, nullable=False, server_default=false()),
    Column("as_of", Moment, nullable=False),
    Column("started_at", Moment, nullable=False),
    Column("finished_at", Moment),
    # running, done, interrupted, or stopped by the vantage guard.
    Column("state", Text, nullable=False),
    # Counted here so that all shards draw on one budget.
    Column("renders", Integer, nullable=False, server_default="0"),
    Column("counts", Json),
    # The list files that its import could not read.
    Column("unreadable_files", Json),
    # The one list that it visits, or null for all.
    Column("list_name", Text),
)

captures = Table(
    "captures",
    metadata,
    Column("id", Id, primary_key=True),
    Column("url_id", Id, ForeignKey("urls.id"), nullable=False),
    Column("cycle_id", Id, ForeignKey("cycles.id"), index=True),
    Column("captured_at", Moment, nullable=False),
    # "live" for our own fetch, else the archive's name.
    Column("origin", Text, nullable=False),
    # Taken while our own network was at fault: kept, but no evidence.
    Column("void", Boolean, nullable=False, server_default=false()),
    # Where the snapshot lies in the private store; null once pruned or purged.
    Column("warc_key", Text, index=True),
    Column("warc_offset", BigInteger),
    Column("warc_length", Integer),
    # For a revisit, the time of this URL's capture that holds the body.
    Column("body_captured_at", Moment),
    Column("digest", Text),
    Column("http_status", Integer),
    Column("final_url", Text),
    # The other URLs that the visit was sent to, one a line, for deny rules to be checked against.
    Column("passed", Text),
    Column("address", Text),
    # The time that the listed host gave, for our own clock to be checked against.
    Column("server_time", Moment),
    # "stage:cause"
    Column("failure", Text),
    # About how much a probe would have downloaded, if the visit shows that.
    Column("probe_bytes", Integer),
    # The rest is derived from the snapshot, and `rejudge` derives it again.
    Column("verdict", Text, nullable=False),
    Column("rule", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("evidence", Json),
    Column("flags", Text, nullable=False, server_default=""),
    Column("target", Text),
    Column("judge_version", Text, nullable=False),
    Column("title", Text),
    Column("language", Text),
    # The 64-bit near-duplicate fingerprint, as 16 hex digits.
    Column("fingerprint", Text),
    Column("change", Json),
    UniqueConstraint("url_id", "captured_at"),
)

# What judging a URL's next capture needs from its earlier ones, so that they are not read again.
memories = Table(
    "memories",
    metadata,
    Column("url_id", Id, ForeignKey("urls.id"), primary_key=True, autoincrement=False),
    Column("captured_at", Moment, nullable=False),
    Column("packed", LargeBinary, nullable=False),
)
