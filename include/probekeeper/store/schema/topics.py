"""The dictionary, topic models, and what they say of each page."""

from sqlalchemy import BigInteger, Boolean, Column, Float, ForeignKey, Integer, LargeBinary, Table, Text

from probekeeper.store.schema.base import Id, Json, Moment, metadata

translations = Table(
    "translations",
    metadata,
    Column("translator", Text, primary_key=True),
    Column("language", Text, primary_key=True),
    Column("word", Text, primary_key=True),
    # The word itself where the translator had nothing better, so that it is not asked again.
    Column("english", Text, nullable=False),
)

translation_spending = Table(
    "translation_spending",
    metadata,
    # YYYY-MM
    Column("month", Text, primary_key=True),
    Column("characters", BigInteger, nullable=False),
)

# What topics need from a URL's last good snapshot, so that it is read once.
page_extracts = Table(
    "page_extracts",
    metadata,
    Column("url_id", Id, ForeignKey("urls.id"), primary_key=True, autoincrement=False),
    # The capture's digest and the extract's format: a change in either makes it stale.
    Column("stamp", Text, nullable=False),
    # Null for a file or anything else that is no page.
    Column("packed", LargeBinary),
    # As in page_vectors.
    Column("content_key", Text, index=True),
)

# A cache, for listed pages and any other.
page_vectors = Table(
    "page_vectors",
    metadata,
    # A hash of the page's text.
    Column("content_key", Text, primary_key=True),
    Column("model", Text, primary_key=True),
    Column("vector", LargeBinary, nullable=False),
    Column("made_at", Moment, nullable=False),
)

# The capture id of a page that was only looked at.
NO_CAPTURE = 0

page_gists = Table(
    "page_gists",
    metadata,
    Column("url", Text, primary_key=True),
    Column("capture_id", Id, primary_key=True, autoincrement=False),
    Column("seen_at", Moment, nullable=False),
    Column("language", Text, nullable=False),
    # [[code, name, probability]], likeliest first.
    Column("categories", Json, nullable=False),
    Column("keywords", Json, nullable=False),
    # In English, or empty.
    Column("title", Text, nullable=False),
    Column("excerpt", Text, nullable=False),
    # A hash of what those two were translated from.
    Column("opening_key", Text, nullable=False, index=True),
)

topic_models = Table(
    "topic_models",
    metadata,
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("fitted_at", Moment, nullable=False),
    # Where it lies in the private store.
    Column("key", Text, nullable=False),
    # Pages, seed, number of topics, alpha, and the held-out likelihood of each choice tried.
    Column("facts", Json),
)

topics = Table(
    "topics",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    # Given by a curator.
    Column("name", Text),
    # {language: [words and short phrases, best first]}
    Column("keywords", Json),
    Column("merged_into", Integer),
    # The newest model has it.
    Column("active", Boolean, nullable=False),
)

page_topics = Table(
    "page_topics",
    metadata,
    Column("url_id", Id, ForeignKey("urls.id"), primary_key=True, autoincrement=False),
    # The main topic, with merges resolved; null for a page with too few known words.
    Column("topic_id", Integer, index=True),
    # {topic id: probability}
    Column("weights", Json),
    Column("language", Text, nullable=False),
    Column("suggested_category", Text),
    Column("category_confidence", Float),
)

# Every URL that a harvest looked at, so that the next one looks further.
candidates = Table(
    "candidates",
    metadata,
    Column("list_name", Text, primary_key=True),
    Column("url", Text, primary_key=True),
    Column("seen_at", Moment, nullable=False),
    # "proposed", "spare", or why it was dropped.
    Column("outcome", Text, nullable=False),
    # Source, query, topic and scores.
    Column("evidence", Json),
    # The extract of a seed or a proposed page, which later harvests learn from.
    Column("packed", LargeBinary),
)
