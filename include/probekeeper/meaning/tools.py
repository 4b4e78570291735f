"""Opens the embedding model and the translator that the settings ask for."""

import logging
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Protocol

from probekeeper.errors import ServiceError, SettingsError
from probekeeper.meaning.conversion import UnsupportedModelError
from probekeeper.meaning.download import find_model
from probekeeper.meaning.embedding import Embedder, TokenVectors
from probekeeper.meaning.encoder import WholeEncoder
from probekeeper.meaning.google import Allowance, GoogleTranslator
from probekeeper.meaning.nearest import NearestByEncoder, NearestEnglish
from probekeeper.meaning.stored import StoredEmbedder
from probekeeper.settings import Settings
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)


class Translator(Protocol):
    # Each translator has its own part of the dictionary.
    name: str
    # Each word takes long enough that only the commonest are worth it.
    is_slow: bool

    def translate(self, words: Sequence[str], language: str) -> Iterator[dict[str, str]]:
        """Yields batches of {word: English}, in order. An untranslated word maps to itself. Raises ServiceError."""


class Tools:
    """Holds one run's model and translator, so that a missing model is looked for and reported once."""

    def __init__(self, ws: Workspace) -> None:
        self._ws = ws
        self._name = ws.settings.embedding_model

    @cached_property
    def embedder(self) -> Embedder | None:
        """The model, which stores each page's vector. Use it outside any transaction."""
        return StoredEmbedder(self._ws, self.model) if self.model else None

    @cached_property
    def model(self) -> WholeEncoder | TokenVectors | None:
        """The model alone, which stores nothing."""
        if self._folder is None or self._ws.settings.whole_encoder is False:
            return self._token_vectors
        try:
            return WholeEncoder(self._folder, self._name)
        except UnsupportedModelError as error:
            if self._ws.settings.whole_encoder:
                raise SettingsError(f"{error} Choose another embedding_model, or unset whole_encoder.") from error
            log.warning("%s Only its token vectors are used, which read pages less well.", error)
        except SettingsError as error:
            log.warning("%s Only its token vectors are tried.", error)
        return self._token_vectors

    @cached_property
    def translator(self) -> Translator | None:
        settings = self._ws.settings
        if settings.translator == "google":
            if not settings.google_project:
                raise SettingsError("translator is google, but google_project is not set. Name the project to bill.")
            return GoogleTranslator(settings.google_translate_url, settings.google_project, self.allowance)
        if settings.translator != "embedding":
            return None
        # A model that averages its tokens has learnt to align them across languages. One like LaBSE has not.
        if isinstance(self.model, WholeEncoder) and self.model.takes_first_token:
            return NearestByEncoder(self.model, translator_name(settings))
        return NearestEnglish(self._token_vectors, translator_name(settings)) if self._token_vectors else None

    @cached_property
    def allowance(self) -> Allowance:
        return Allowance(self._ws.db, self._ws.settings.translation_cap_usd, self._ws.now())

    @cached_property
    def _token_vectors(self) -> TokenVectors | None:
        try:
            return TokenVectors(self._folder, self._name) if self._folder else None
        except SettingsError as error:
            _say_missing(error)
            return None

    @cached_property
    def _folder(self) -> Path | None:
        if self._name.lower() == "off":
            return None
        try:
            return find_model(self._name, self._ws.settings.home)
        except (ServiceError, SettingsError) as error:
            _say_missing(error)
            return None


def translator_name(settings: Settings) -> str:
    """Returns the part of the dictionary that is in use, without loading the translator."""
    if settings.translator != "embedding":
        return settings.translator
    return f"{'tokens' if settings.whole_encoder is False else 'nearest'}:{settings.embedding_model}"


def _say_missing(error: Exception) -> None:
    log.warning(
        "%s Continuing without it. Words are not translated, so each language gets topics of its own. "
        "Set embedding_model to a folder that holds the model, or to off.",
        error,
    )
