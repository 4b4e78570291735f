"""The newest fitted models, for the steps that use them. Importing this is cheap."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from sqlalchemy import Row, select

from probekeeper.store.schema.topics import topic_models
from probekeeper.workspace import Workspace

if TYPE_CHECKING:
    from probekeeper.topics.catalogue import Topic
    from probekeeper.topics.categories import CategoryModel
    from probekeeper.topics.model import TopicModel

TOPICS_FILE = "topics.npz"
CATEGORIES_FILE = "categories.npz"


class FittedModels:
    """One version of the fitted models, read from the private store on first use."""

    def __init__(self, ws: Workspace, row: Row[Any]) -> None:
        self.version: int = row.version
        self.facts: Mapping[str, Any] = row.facts
        self._key = row.key
        self._ws = ws

    @cached_property
    def topic_model(self) -> "TopicModel":
        from probekeeper.topics.model import TopicModel

        return TopicModel.unpack(self._ws.snapshots.get(f"{self._key}/{TOPICS_FILE}"))

    @cached_property
    def category_model(self) -> "CategoryModel | None":
        from probekeeper.topics.categories import CategoryModel

        if not self.facts["categories"]:
            return None
        return CategoryModel.unpack(self._ws.snapshots.get(f"{self._key}/{CATEGORIES_FILE}"))

    @cached_property
    def merges(self) -> dict[int, int]:
        from probekeeper.topics.catalogue import load_merges

        with self._ws.db.read() as connection:
            return load_merges(connection)

    def topic_weights(self, words: Mapping[str, int]) -> dict[int, float]:
        """A page's topics from its word counts, greatest first; none if too few of its words are known."""
        return self.topic_model.weigh(self.topic_model.vocabulary.count([words]), self.merges)[0]

    def shares_topic(self, before: Mapping[str, int], after: Mapping[str, int]) -> bool | None:
        """Tells whether two pages' word counts have a topic in common. None if either has no topic."""
        from probekeeper.topics.model import share_a_topic

        return share_a_topic(self.topic_weights(before), self.topic_weights(after))


def load_models(ws: Workspace) -> FittedModels | None:
    """The newest models; None until topics have been fitted."""
    with ws.db.read() as connection:
        row = connection.execute(select(topic_models).order_by(topic_models.c.version.desc()).limit(1)).first()
    return FittedModels(ws, row) if row else None


def list_topics(ws: Workspace) -> list["Topic"]:
    """Lists the topics, those with the most pages first."""
    from probekeeper.topics.catalogue import load_topics

    with ws.db.read() as connection:
        return sorted(load_topics(connection).values(), key=lambda topic: -topic.pages)
