"""Keeps pages' vectors in the database by content and model, so that a page is embedded once."""

from collections.abc import Sequence

import numpy as np
from sqlalchemy import select

from probekeeper.meaning.embedding import Embedder
from probekeeper.meaning.extract import Extract
from probekeeper.store.database import batches, upsert
from probekeeper.store.schema.topics import page_vectors
from probekeeper.workspace import Workspace

_STORED_TYPE = "<f2"


class StoredEmbedder:
    """An embedder that writes to the database, so it must not be called inside a transaction."""

    def __init__(self, ws: Workspace, model: Embedder) -> None:
        self.name = model.name
        self._model = model
        self._ws = ws

    def embed_pages(self, pages: Sequence[Extract]) -> np.ndarray:
        if not pages:
            return self._model.embed_pages([])
        keys = [page.content_key() for page in pages]
        query = select(page_vectors.c.content_key, page_vectors.c.vector).where(page_vectors.c.model == self.name)
        with self._ws.db.read() as connection:
            stored = {
                key: vector
                for batch in batches(keys)
                for key, vector in connection.execute(query.where(page_vectors.c.content_key.in_(batch)))
            }
        missing = {key: page for key, page in zip(keys, pages, strict=True) if key not in stored}
        for batch in batches(missing, 200):
            vectors = self._model.embed_pages([missing[key] for key in batch]).astype(_STORED_TYPE)
            stored |= {key: vector.tobytes() for key, vector in zip(batch, vectors, strict=True)}
            with self._ws.db.write() as connection:
                insert = upsert(connection, page_vectors).values(model=self.name, made_at=self._ws.now())
                rows = [{"content_key": key, "vector": stored[key]} for key in batch]
                connection.execute(insert.on_conflict_do_nothing(), rows)
        return np.array([np.frombuffer(stored[key], _STORED_TYPE) for key in keys], np.float32)
