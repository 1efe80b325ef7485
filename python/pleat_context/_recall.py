"""The recall tools of one caller."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from . import _json, _native
from ._archive import Archive
from ._conversation import Conversation
from ._engine import Engine
from ._errors import ConfigError, InvalidInputError, NotFoundError
from ._http import owner_of
from ._types import Dialect

_NOTHING_STORED = "Nothing of this conversation is stored yet."


class Recall:
    """Lets a model search and read what was folded out of its own conversation, and of no other.

    Args:
        source: A client from `wrap`, an `Engine` or a `Conversation`.
        session: Whose conversation it is. A wrapped client's own is the default. A `Conversation` needs none.
        user: The user that the requests name, likewise.
    """

    def __init__(self, source: object, *, session: str | None = None, user: str | None = None) -> None:
        self._conversation_ids: Callable[[], list[str]]
        if isinstance(source, Conversation):
            conversation = source
            self._archive: Callable[[], Archive] = lambda: conversation.archive
            self._conversation_ids = lambda: [conversation.id]
            return
        if not isinstance(source, Engine):
            source, caller = owner_of(source)
            session, user = session or caller.session, user or caller.user
        if session is None:
            raise ConfigError("recall needs a session to tell whose conversation it is: give `wrap` one")
        archive = (source if user is None else source.for_user(user)).archive
        self._archive = lambda: archive
        self._conversation_ids = lambda: archive.in_session(session)

    def tools(self, dialect: Dialect) -> list[Any]:
        """The definitions of the recall tools, to add to the `tools` of a request."""
        return self._archive().within("").tools(dialect)

    def run_tool(self, name: str, arguments: str | Mapping[str, Any]) -> str | None:
        """The result of a model's call to a recall tool; `None` for any other tool."""
        own = [self._archive().within(id) for id in self._conversation_ids()]
        if not own:
            return _NOTHING_STORED if any(name == tool["name"] for tool in self.tools("responses")) else None
        # A session may hold several conversations, such as those of subagents.
        holder = next((archive for archive in own if _holds(archive, arguments)), own[0])
        return holder.run_tool(name, arguments)

    def answer(self, reply: object, results: Mapping[str, str] | None = None) -> list[dict[str, Any]]:
        """The items that answer the recall calls of a whole reply, to go into the history after it.

        `results` has the results of your own tools by call id, so that all stand together and in order.
        For Gemini, a function's name stands for the id.
        """
        dialect, calls = _native.calls_in(_json.document(reply))
        given = results or {}
        texts = [
            (id, given[id] if id in given else self.run_tool(name, arguments))
            for id, name, arguments in calls
        ]
        answered = [(id, text) for id, text in texts if text is not None]
        items: list[dict[str, Any]] = json.loads(_native.result_items(dialect, answered))
        return items

    def functions(self) -> list[Callable[..., str]]:
        """The recall tools as plain functions with types and docstrings, for any framework."""

        def run(name: str, **arguments: object) -> str:
            return self.run_tool(name, arguments) or ""

        def pleat_search(query: str, skip: int = 0) -> str:
            return run("pleat_search", query=query, skip=skip)

        def pleat_read(
            handle: str, line: int = 1, offset: int = 0, lines: int | None = None, around: int = 0
        ) -> str:
            return run("pleat_read", handle=handle, line=line, offset=offset, lines=lines, around=around)

        def pleat_grep(
            pattern: str,
            handle: str,
            literal: bool = False,
            ignore_case: bool = False,
            context: int = 0,
            skip: int = 0,
        ) -> str:
            options = {"literal": literal, "ignore_case": ignore_case, "context": context, "skip": skip}
            return run("pleat_grep", pattern=pattern, handle=handle, **options)

        def pleat_tail(handle: str, lines: int | None = None) -> str:
            return run("pleat_tail", handle=handle, lines=lines)

        functions: list[Callable[..., str]] = [pleat_search, pleat_read, pleat_grep, pleat_tail]
        definitions = {definition["name"]: definition for definition in self.tools("responses")}
        for function in functions:
            function.__doc__ = _docstring(definitions[function.__name__])
        return functions


def _holds(archive: Archive, arguments: str | Mapping[str, Any]) -> bool:
    """Whether the arguments name a handle that `archive` has."""
    with suppress(ValueError, TypeError, KeyError, NotFoundError, InvalidInputError):
        return bool(archive.resolve(json.loads(_json.document(arguments))["handle"]))
    return False


def _docstring(definition: Mapping[str, Any]) -> str:
    parameters = definition["parameters"]["properties"].items()
    lines = (f"    {name}: {schema['description']}\n" for name, schema in parameters)
    return f"{definition['description']}\n\nArgs:\n{''.join(lines)}"
