"""The errors that reach a person. Each message names the cause and the next step."""


class ProbekeeperError(Exception):
    """The base of every error that is shown without a traceback."""


class SettingsError(ProbekeeperError):
    """A setting is unknown or has an impossible value."""


class InputError(ProbekeeperError):
    """A file, URL or argument cannot be used as given."""


class StoreError(ProbekeeperError):
    """The database or an object store failed. Running the step again is safe."""


class UnsoundStateError(InputError):
    """The database or a store is damaged, absent or older than the others. Only a person can mend that."""


class DamagedDatabaseError(StoreError, UnsoundStateError):
    """The SQLite file is damaged, so running the step again does not help."""


class ConflictError(ProbekeeperError):
    """Another process or curator got there first."""


class ServiceError(ProbekeeperError):
    """An outside service failed, which is never the same as an empty answer."""


class VantageError(ProbekeeperError):
    """Our own network is at fault, so what it saw is no evidence."""
