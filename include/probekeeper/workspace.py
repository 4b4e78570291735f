"""The settings and stores that every step works on."""

from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from probekeeper.errors import SettingsError, StoreError
from probekeeper.settings import Settings, load_settings
from probekeeper.store import open_store
from probekeeper.store.database import Database
from probekeeper.store.migrations import open_database
from probekeeper.store.objects import ObjectStore, lies_inside

DATABASE_FILE = "probekeeper.db"


class Workspace:
    """Opens each store on first use, so a command touches only what it needs."""

    def __init__(self, settings: Settings, clock_offset: timedelta = timedelta()) -> None:
        self.settings = settings
        # Lets the sample run live through weeks in seconds.
        self.clock_offset = clock_offset

    @classmethod
    def open(cls, home: Path | str | None = None, **overrides: Any) -> Self:
        return cls(load_settings(home, **overrides))

    def now(self) -> datetime:
        return datetime.now(UTC) + self.clock_offset

    @cached_property
    def db(self) -> Database:
        if self.settings.database_url:
            url = self.settings.database_url.get_secret_value()
            if url.startswith("sqlite:///"):
                self._require_private("database_url", str(Path(url.removeprefix("sqlite:///")).resolve()))
            return open_database(url)
        try:
            self.settings.home.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise StoreError(f"Cannot use {self.settings.home}: {error.strerror}. Choose another --home.") from error
        return open_database(f"sqlite:///{self.settings.home / DATABASE_FILE}")

    @cached_property
    def snapshots(self) -> ObjectStore:
        """The private store: snapshots, models and keys."""
        store = self._open_store(self.settings.snapshots, private=True)
        self._require_private("snapshots", store.address())
        return store

    @cached_property
    def published(self) -> ObjectStore:
        return self._open_store(self.settings.published, private=False)

    def _open_store(self, location: str, private: bool) -> ObjectStore:
        settings = self.settings
        return open_store(location, settings.home, settings.s3_endpoint, private=private, s3_login=settings.s3_login())

    def _require_private(self, setting: str, address: str) -> None:
        if lies_inside(address, self.published):
            raise SettingsError(f"{setting} lies inside published, where anyone could read it. Give it its own place.")

    def close(self) -> None:
        if "db" in self.__dict__:
            self.__dict__.pop("db").close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[type[Self], tuple[Settings, timedelta]]:
        # A worker process opens connections of its own.
        return type(self), (self.settings, self.clock_offset)
