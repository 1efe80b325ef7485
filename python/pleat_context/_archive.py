"""The originals, and the recall tools."""

import json
from collections.abc import Mapping
from typing import Any

from . import _json, _native
from ._types import Dialect, Hit, record


class Archive:
    """All that was stored, folded or not. It is `Engine.archive` or `Conversation.archive`."""

    def __init__(self, native: _native.Archive) -> None:
        self._native = native

    def within(self, conversation: str) -> "Archive":
        """This archive, restricted to one conversation: every other id and handle looks unknown."""
        return Archive(self._native.within(conversation))

    def search(self, query: str, *, limit: int = 10) -> list[Hit]:
        """The best matches for plain text, best first."""
        return [record(Hit, data) for data in json.loads(self._native.search(query, limit))]

    def read(self, handle: str) -> str:
        """The whole text of an item or an artifact, exactly, or the transcript of a folded span."""
        return self._native.read(handle)

    def conversations(self, *, limit: int = 100) -> list[str]:
        """The ids of the conversations, the most recently written first."""
        return self._native.conversations(limit)

    def forget(self, conversation: str) -> None:
        """Removes a conversation with all its branches and artifacts."""
        self._native.forget(conversation)

    def forget_user(self, user: str) -> list[str]:
        """Removes all that `user` has stored, and returns the ids of the conversations."""
        return self._native.forget_user(user)

    def forget_session(self, session: str) -> list[str]:
        """Removes every conversation that had a request with this `session`, and returns their ids."""
        return self._native.forget_session(session)

    def tools(self, dialect: Dialect) -> list[Any]:
        """The definitions of the recall tools, to add to the `tools` of a request."""
        definitions: list[Any] = json.loads(self._native.tools(dialect))
        return definitions

    def run_tool(self, name: str, arguments: str | Mapping[str, Any]) -> str | None:
        """The result of a model's call to a recall tool; `None` for any other tool.

        Bad arguments give a result that says what is wrong, for the model to read.
        """
        return self._native.run_tool(name, _json.document(arguments))
