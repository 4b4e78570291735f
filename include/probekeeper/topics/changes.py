"""A curator's changes to topics, each logged like any other decision."""

from probekeeper.curation.decisions import Decider
from probekeeper.errors import ConflictError
from probekeeper.topics import catalogue
from probekeeper.workspace import Workspace


def name_topic(ws: Workspace, actor: str, topic_id: int, name: str, was: str | None = None) -> None:
    """Names a topic. Refuses if its name is no longer `was`, the one that the curator saw."""
    with ws.db.write() as connection:
        decider = Decider(connection, ws.settings, ws.now(), actor)
        topic = catalogue.load_topics(connection).get(topic_id)
        if topic and was not in (None, topic.name or ""):
            raise ConflictError(f"Someone has just renamed this topic to {topic.label}. Reload, and look again.")
        catalogue.set_name(connection, topic_id, name)
        decider.record("name topic", f"{topic_id}: {name}")


def merge_topics(ws: Workspace, actor: str, topic_id: int, into: int) -> None:
    with ws.db.write() as connection:
        decider = Decider(connection, ws.settings, ws.now(), actor)
        catalogue.merge(connection, topic_id, into)
        decider.record("merge topics", f"{topic_id} into {into}")


def separate_topic(ws: Workspace, actor: str, topic_id: int) -> None:
    with ws.db.write() as connection:
        decider = Decider(connection, ws.settings, ws.now(), actor)
        catalogue.separate(connection, topic_id)
        decider.record("separate topic", str(topic_id))
