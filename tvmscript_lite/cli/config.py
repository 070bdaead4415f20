"""The settings under `[tool.tvms]` in the nearest `pyproject.toml`."""

import os
from functools import cache
from typing import Any, NamedTuple

from tvmscript_lite.diagnostics import ScriptError, did_you_mean, error

_DEFAULT_EXCLUDE = (".*/", "__pycache__/", "_build/", "build/", "dist/", "node_modules/", "venv/")


class Config(NamedTuple):
    """Each field but `root` is a key, with `-` for `_`. Patterns count from `root`."""

    root: str = ""
    tvm: str = ""
    values: dict[str, Any] = {}  # noqa: RUF012
    exclude: tuple[str, ...] = _DEFAULT_EXCLUDE
    extend_exclude: tuple[str, ...] = ()
    force_exclude: bool = False
    line_length: int = 100
    layout: bool = True
    format_fenced: bool = False
    keep: tuple[str, ...] = ()
    select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()


_KEYS = {name.replace("_", "-"): value for name, value in Config._field_defaults.items()}
del _KEYS["root"]
_KINDS = {str: "a string", dict: "a table", bool: "true or false", int: "a whole number"}


def config_for(path: str) -> Config:
    """The settings that hold for a file or a folder."""
    path = os.path.abspath(path)
    found = _search(path if os.path.isdir(path) else os.path.dirname(path))
    return found or Config(root=os.getcwd())


def forget() -> None:
    """From now on, read the settings anew."""
    _search.cache_clear()


@cache
def _search(folder: str) -> Config | None:
    try:
        with open(path := os.path.join(folder, "pyproject.toml"), "rb") as stream:
            content = stream.read()
    except OSError:
        content = b""
    if b"tvms" in content and (table := _table(path, content)) is not None:
        return Config(folder, **dict(_setting(path, *item) for item in table.items()))
    parent = os.path.dirname(folder)
    is_top = parent == folder or os.path.exists(os.path.join(folder, ".git"))
    return None if is_top else _search(parent)


def _table(path: str, content: bytes) -> dict[str, Any] | None:
    import tomllib

    try:
        tools = tomllib.loads(content.decode("utf-8-sig")).get("tool")
    except (ValueError, RecursionError) as failure:
        cause = failure if isinstance(failure, ValueError) else "this is nested too deeply"
        raise error(f"{path}: {cause}", code="config") from None
    table = tools.get("tvms") if isinstance(tools, dict) else None
    if table is None or isinstance(table, dict):
        return table
    hint = "start it with `[tool.tvms]`, in single brackets"
    raise error(f"{path}: `tool.tvms` must be a table", hint=hint, code="config")


def _setting(path: str, key: str, value: Any) -> tuple[str, Any]:
    if type(value) is list and all(type(item) is str for item in value):
        value = tuple(value)
    try:
        _validate(key, value)
    except ScriptError as failure:
        cause = failure.diagnostics[0]
        raise error(f"{path}: {cause.message}", hint=cause.hint, code="config") from None
    return key.replace("-", "_"), value


def _validate(key: str, value: Any) -> None:
    if key not in _KEYS:
        hint = did_you_mean(key, _KEYS) or f"the keys are {', '.join(_KEYS)}"
        raise error(f"`[tool.tvms]` has no key `{key}`", hint=hint)
    if type(value) is not (kind := type(_KEYS[key])) or (kind is int and value < 0):
        raise error(f"`{key}` must be {_KINDS.get(kind, 'a list of strings')}")
    if key == "tvm":
        from tvmscript_lite.dialects import dialect

        dialect(value)
    elif key == "keep":
        from tvmscript_lite.fmt.spelling import rule_names

        rule_names(value)
    elif key == "values":
        for name in (name for name, each in value.items() if _has_date(each)):
            raise error(f"the value of `{name}` has a date or a time, which no script can use")


def _has_date(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(_has_date, value.values() if isinstance(value, dict) else value))
    return not isinstance(value, str | int | float)
