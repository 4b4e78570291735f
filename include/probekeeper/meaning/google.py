"""Google Cloud Translation, through its own client library, within a monthly cap."""

import logging
import time
from collections import deque
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any

from sqlalchemy import Update, select, update

from probekeeper.errors import ServiceError
from probekeeper.reading.words import split_words
from probekeeper.services.client import excerpt
from probekeeper.store.database import Database, upsert
from probekeeper.store.schema.topics import translation_spending as spending

CHARACTERS_PER_DOLLAR = 50_000


class Allowance:
    def __init__(self, db: Database, cap_usd: float, now: datetime) -> None:
        self._db = db
        self.cap = int(cap_usd * CHARACTERS_PER_DOLLAR)
        self._month = f"{now:%Y-%m}"

    def left(self) -> int:
        """Returns how many characters may still be sent this month."""
        with self._db.read() as connection:
            spent = connection.scalar(select(spending.c.characters).where(spending.c.month == self._month))
        return max(self.cap - (spent or 0), 0)

    def reserve(self, characters: int) -> bool:
        """Books characters before they are sent, so that a crash can waste allowance but never overspend."""
        with self._db.write() as connection:
            first = upsert(connection, spending).values(month=self._month, characters=0)
            connection.execute(first.on_conflict_do_nothing())
            within_cap = self._add(characters).where(spending.c.characters + characters <= self.cap)
            return connection.execute(within_cap).rowcount == 1

    def refund(self, characters: int) -> None:
        with self._db.write() as connection:
            connection.execute(self._add(-characters))

    def _add(self, characters: int) -> Update:
        this_month = update(spending).where(spending.c.month == self._month)
        return this_month.values(characters=spending.c.characters + characters)


log = logging.getLogger(__name__)

NAME = "google"
MAX_STRINGS = 1024
# Google's advice; its hard limit is 30,000.
MAX_CHARACTERS = 5000
# The last pause outlasts a per-minute quota.
RETRY_SECONDS = (1.0, 5.0, 60.0)
_TIMEOUT_SECONDS = 60
_MAX_WORDS_IN_TRANSLATION = 4
_CODES = {"zh": "zh-CN"}


class _UnknownLanguageError(Exception):
    pass


class GoogleTranslator:
    name = NAME
    is_slow = False

    def __init__(self, url: str, project: str, allowance: Allowance) -> None:
        self._url = url.rstrip("/")
        self._parent = f"projects/{project}/locations/global"
        self._allowance = allowance
        self._unknown_languages: set[str] = set()

    def translate(self, words: Sequence[str], language: str) -> Iterator[dict[str, str]]:
        waiting = deque(words)
        while waiting and language not in self._unknown_languages:
            batch = _take_batch(waiting, min(MAX_CHARACTERS, self._allowance.left()))
            if answers := self.translate_texts(batch, language):
                yield {word: _tidy(answer) or word for word, answer in answers.items()}

    def translate_texts(self, texts: list[str], language: str) -> dict[str, str]:
        """Returns {text: English} from one request; nothing if Google lacks the language. Raises ServiceError."""
        if language not in self._unknown_languages:
            try:
                return dict(zip(texts, self._send(texts, language), strict=True))
            except _UnknownLanguageError:
                log.info("Google does not translate the language %s, so its words stay as they are.", language)
                self._unknown_languages.add(language)
        return {}

    @cached_property
    def _client(self) -> Any:
        from google.auth.credentials import AnonymousCredentials
        from google.auth.exceptions import GoogleAuthError
        from google.cloud.translate_v3 import TranslationServiceClient

        # A token must never travel in the clear.
        credentials = None if self._url.startswith("https://") else AnonymousCredentials()
        try:
            return TranslationServiceClient(
                credentials=credentials, transport="rest", client_options={"api_endpoint": self._url}
            )
        except GoogleAuthError as error:
            raise ServiceError("Google Translation has no credentials. Set GOOGLE_APPLICATION_CREDENTIALS.") from error

    def _send(self, batch: list[str], language: str) -> list[str]:
        from google.api_core.exceptions import BadRequest, ClientError, GoogleAPICallError

        for pause in (*RETRY_SECONDS, None):
            try:
                return self._send_once(batch, language)
            except GoogleAPICallError as error:
                said = str(error.message).partition(": ")[2] or str(error.message)
                if isinstance(error, BadRequest) and "language" in said.lower():
                    raise _UnknownLanguageError from error
                is_passing = not isinstance(error, ClientError) or error.code == 429 or "Rate Limit" in said
                if pause is None or not is_passing:
                    refusal = f"Google Translation answered HTTP {int(error.code or 0)} ({excerpt(said)})."
                    raise ServiceError(f"{refusal} Check google_project, its quota and its credentials.") from error
                time.sleep(pause)
        raise AssertionError

    def _send_once(self, batch: list[str], language: str) -> list[str]:
        from google.api_core.exceptions import ClientError
        from google.auth.exceptions import GoogleAuthError
        from google.protobuf.json_format import ParseError

        client, characters = self._client, sum(map(len, batch))
        if not (batch and self._allowance.reserve(characters)):
            raise ServiceError("This month's translation_cap_usd is spent. Raise it, or wait for next month.")
        try:
            reply = client.translate_text(
                parent=self._parent,
                contents=batch,
                mime_type="text/plain",
                source_language_code=_CODES.get(language, language),
                target_language_code="en",
                retry=None,
                timeout=_TIMEOUT_SECONDS,
            )
        except (ClientError, GoogleAuthError) as error:
            # Only a plain refusal is surely free: after any other fault, Google may have done the work.
            self._allowance.refund(characters)
            if isinstance(error, ClientError):
                raise
            raise ServiceError("Google refused the credentials. Check GOOGLE_APPLICATION_CREDENTIALS.") from error
        except (OSError, ParseError, ValueError) as error:
            fault = f"Google Translation gave no usable answer ({type(error).__name__})."
            raise ServiceError(f"{fault} Check the network and google_translate_url.") from error
        if len(reply.translations) != len(batch):
            raise ServiceError("Google Translation left words out of its answer. Run again later.")
        return [translation.translated_text for translation in reply.translations]


def _take_batch(waiting: deque[str], characters: int) -> list[str]:
    batch: list[str] = []
    while waiting and len(batch) < MAX_STRINGS and len(waiting[0]) <= characters:
        characters -= len(waiting[0])
        batch.append(waiting.popleft())
    return batch


def _tidy(answer: str) -> str:
    return " ".join(split_words(answer, "en")[:_MAX_WORDS_IN_TRANSLATION])
