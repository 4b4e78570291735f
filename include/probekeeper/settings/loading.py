"""Reads settings from probekeeper.toml and PROBEKEEPER_* variables, refusing mistyped ones."""

import difflib
import os
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from probekeeper.errors import InputError, SettingsError
from probekeeper.settings.model import Policy, Settings
from probekeeper.textfiles import read_text_file

PREFIX = "PROBEKEEPER_"
FILE_NAME = "probekeeper.toml"
DEFAULT_HOME = ".probekeeper"
# What Kubernetes sets for each service whose name starts with ours.
_SERVICE_LINK = re.compile(r"(.*_)?(service_host|service_port_.*|port|port_\d+_(tcp|udp|sctp)(_[a-z]+)?)")
_NEAR_MISS_LIKENESS = 0.75
_DENY_SETTING = re.compile(r"""\bdeny["']?\s*=\s*(?:\[[^\]]*|.*)""")


def load_settings(home: Path | str | None = None, **overrides: Any) -> Settings:
    """Loads the settings. Overrides win over variables, and variables over the file."""
    folder = _home_folder(home)
    values = _from_file(folder / FILE_NAME)
    variables = _from_environment()
    _merge(values, variables)
    _merge(values, overrides)
    try:
        return Settings.model_validate({**values, "home": folder})
    except ValidationError as error:
        problems = [_describe(problem, variables, folder / FILE_NAME) for problem in error.errors()]
        raise SettingsError("\n".join(problems)) from None


def salvage_setting(name: str, home: Path | str | None = None) -> str | None:
    """Returns one setting's text, whatever is wrong with the others or with the rest of the file."""
    if text := os.environ.get(PREFIX + name.upper()):
        return text
    with suppress(InputError, OSError):
        for line in read_text_file(_home_folder(home) / FILE_NAME).splitlines():
            with suppress(tomllib.TOMLDecodeError, RecursionError):
                if isinstance(value := tomllib.loads(line).get(name), str):
                    return value
    return None


def _home_folder(home: Path | str | None) -> Path:
    return Path(home or os.environ.get(f"{PREFIX}HOME") or DEFAULT_HOME).expanduser().resolve()


def _from_file(path: Path) -> dict[str, Any]:
    if not path.exists():
        return {}
    try:
        values = tomllib.loads(read_text_file(path, exact=_DENY_SETTING))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SettingsError(
            f"{path} is not valid TOML: {error}. Put text in straight quotes, and Windows paths in single quotes."
        ) from error
    if "home" in values:
        raise SettingsError(f"{path} cannot set home. Use --home or {PREFIX}HOME.")
    if isinstance(values.get("lists"), dict):
        values["lists"] = {name.lower(): policy for name, policy in values["lists"].items()}
    return values


def _from_environment() -> dict[str, Any]:
    """Reads settings from variables. PROBEKEEPER_LISTS__IR__DENY is `deny` in `[lists.ir]`."""
    values: dict[str, Any] = {}
    for name, text in os.environ.items():
        keys = name.removeprefix(PREFIX).lower().split("__")
        if name.startswith(PREFIX) and name != f"{PREFIX}HOME" and text and _is_meant_as_setting(keys[0]):
            value: Any = text
            for key in reversed(keys):
                value = {key: value}
            _merge(values, value)
    return values


def _is_meant_as_setting(name: str) -> bool:
    """Returns True for a setting, and for a near miss, which is then refused."""
    if name in Settings.model_fields:
        return True
    if _SERVICE_LINK.fullmatch(name):
        return False
    # LISTS_IR_DENY, with single underscores, must not drop a deny rule in silence.
    is_per_list = name.startswith(("list_", "lists_")) and name.endswith(tuple(Policy.model_fields))
    return is_per_list or bool(difflib.get_close_matches(name, Settings.model_fields, 1, _NEAR_MISS_LIKENESS))


def _merge(into: dict[str, Any], extra: Mapping[str, Any]) -> None:
    for key, value in extra.items():
        if isinstance(value, dict) and isinstance(into.get(key), dict):
            _merge(into[key], value)
        else:
            into[key] = value


def _describe(problem: Mapping[str, Any], variables: dict[str, Any], file: Path) -> str:
    keys = [key for key in problem["loc"] if isinstance(key, str)]
    per_list = keys[0] == "lists" and len(keys) > 2
    keys = keys[: 3 if per_list else 2 if keys[0] == "lists" else 1]
    found: Any = variables
    for key in keys:
        found = found.get(key) if isinstance(found, dict) else None
    name = f"{'.'.join(keys)} in {file}" if found is None else PREFIX + "__".join(keys).upper()
    if problem["type"] != "extra_forbidden":
        return f"Bad value for {name}: {problem['msg'].removeprefix('Value error, ')}."
    if per_list and keys[-1] in Settings.model_fields:
        return f"{name} cannot be set per list. Move it above the first [lists.NAME] table."
    close = difflib.get_close_matches(keys[-1], (Policy if per_list else Settings).model_fields, n=1)
    return f"Unknown setting {name}. " + (f"Did you mean {close[0]}?" if close else "docs/settings.md lists them all.")
