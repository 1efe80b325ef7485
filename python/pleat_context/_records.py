"""Reads the Engine's JSON into the package's dataclasses, by their annotations."""

import dataclasses
import functools
import json
import types
from collections.abc import Mapping
from datetime import datetime, timezone
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

T = TypeVar("T")


def read(kind: type[T], text: str) -> T:
    """The JSON `text` as a `kind`, such as `list[Hit]`."""
    value: T = _convert(kind, json.loads(text))
    return value


def milliseconds(time: datetime | float) -> int:
    """A time as the Engine counts it. A number is seconds since 1970, as from `time.time`."""
    return max(round(1000 * (time.timestamp() if isinstance(time, datetime) else time)), 0)


def _convert(kind: Any, data: Any) -> Any:
    container = get_origin(kind)
    if data is None:
        return None
    if container is types.UnionType:
        return _convert(get_args(kind)[0], data)
    if container in (list, tuple):
        return container(_convert(get_args(kind)[0], each) for each in data)
    if container is dict and isinstance(data, str):  # An item crosses as its exact text.
        return json.loads(data)
    if kind is str and isinstance(data, dict):  # A variant that has a cause.
        [(name, cause)] = data.items()
        return f"{name}: {cause}"
    if kind is datetime:
        return datetime.fromtimestamp(data / 1000, timezone.utc)
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        # Fields that Rust has and Python has not are left out, so adding one there breaks nothing.
        return kind(**{name: _convert(each, data[name]) for name, each in _fields_of(kind).items()})
    return data


@functools.cache
def _fields_of(kind: Any) -> Mapping[str, Any]:
    return get_type_hints(kind)
