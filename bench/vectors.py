"""Lets a benchmark that makes many homes run the encoder once for each text."""

import sqlite3
from functools import cache

import numpy as np

from probekeeper.meaning import tools
from probekeeper.meaning.encoder import WholeEncoder


def share_vectors(file):
    """Makes all commands in this process use one encoder, which keeps its vectors in the file."""
    db = sqlite3.connect(file, timeout=60)
    db.execute("CREATE TABLE IF NOT EXISTS vectors (model, text, vector, PRIMARY KEY (model, text))")

    class Once(type):
        __call__ = cache(type.__call__)

    class Remembering(WholeEncoder, metaclass=Once):
        def embed_texts(self, texts):
            query = "SELECT vector FROM vectors WHERE model = ? AND text = ?"
            known = {text: row[0] for text in texts for row in db.execute(query, (self.name, text))}
            new = [text for text in dict.fromkeys(texts) if text not in known]
            vectors = super().embed_texts(new)
            known |= {text: vector.tobytes() for text, vector in zip(new, vectors, strict=True)}
            with db:
                db.executemany("REPLACE INTO vectors VALUES (?, ?, ?)", [(self.name, t, known[t]) for t in new])
            return np.array([np.frombuffer(known[text], np.float32) for text in texts]) if texts else vectors

    tools.WholeEncoder = Remembering
