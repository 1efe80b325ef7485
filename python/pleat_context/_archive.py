"""The originals, and the recall tools."""

import json
import os
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, Literal

from . import _json, _native
from ._archive_types import (
    Artifact,
    ConversationGroup,
    ConversationSummary,
    CostReport,
    Hit,
    Matches,
    Overview,
    Page,
    RecordedCall,
    Status,
    Totals,
)
from ._callbacks import Callbacks
from ._records import milliseconds
from ._types import Dialect


class Archive:
    """All that was stored, folded or not. It is `Engine.archive` or `Conversation.archive`."""

    def __init__(self, native: _native.Archive, callbacks: Callbacks) -> None:
        self._native, self._callbacks = native, callbacks
        self._result = callbacks.result

    def within(self, conversation: str) -> "Archive":
        """This archive, restricted to one conversation: every other id and handle looks unknown."""
        return Archive(self._native.within(conversation), self._callbacks)

    def resolve(self, name: str | None = None) -> str:
        """The id of the conversation that `name` is a handle in, or starts the id of; else the latest."""
        return self._result(str, self._native.resolve(name))

    def search(
        self,
        query: str,
        *,
        limit: int = 10,
        skip: int = 0,
        since: datetime | None = None,
        project: str | None = None,
        role: str | None = None,
    ) -> list[Hit]:
        """The best matches for a question or an exact text. `project` is a folder, or a folder's name."""
        task = self._native.search(
            query, skip, limit, None if since is None else milliseconds(since), project, role
        )
        return self._result(list[Hit], task)

    def read(self, handle: str) -> str:
        """The whole text of an item or an artifact, exactly, or the transcript of a folded span."""
        return self._result(str, self._native.text(handle))

    def page(
        self,
        handle: str,
        *,
        line: int = 1,
        offset: int = 0,
        lines: int = 200,
        bytes: int = 8000,
        around: int = 0,
    ) -> Page:
        """A part of what `read` gives, from `offset` bytes after the start of `line`.

        With `around`, the text is that of the item and of so many before and after it.
        """
        return self._result(Page, self._native.page(handle, line, offset, lines, bytes, around))

    def tail(self, handle: str, *, lines: int = 200, bytes: int = 8000) -> Page:
        """The end of what `read` gives."""
        return self._result(Page, self._native.tail(handle, lines, bytes))

    def grep(
        self,
        handle: str,
        pattern: str,
        *,
        literal: bool = False,
        ignore_case: bool = False,
        context: int = 0,
        skip: int = 0,
        limit: int = 50,
        bytes: int = 8000,
    ) -> Matches:
        """The lines behind `handle` that match a regular expression, with `context` lines on each side."""
        task = self._native.grep(
            handle,
            pattern,
            literal=literal,
            ignore_case=ignore_case,
            context=context,
            skip=skip,
            limit=limit,
            bytes=bytes,
        )
        return self._result(Matches, task)

    def original(self, handle: str) -> Any:
        """An item as it came, images included; for a span, a list of those; for an artifact, its text."""
        return json.loads(self._result(str, self._native.json(handle)))

    def conversations(self, *, limit: int = 100) -> list[str]:
        """The ids of the conversations, the most recently written first."""
        return [each.id for each in self.recent(limit=limit)]

    def recent(self, *, limit: int = 100) -> list[ConversationSummary]:
        """The conversations at a glance, the most recently written first."""
        return self._result(list[ConversationSummary], self._native.list(limit))

    def recent_groups(self, *, limit: int = 100) -> list[ConversationGroup]:
        """`recent`, with subagents and side requests under the conversation that they serve."""
        return self._result(list[ConversationGroup], self._native.list_groups(limit))

    def of_session(self, session: str) -> str | None:
        """The id of the main conversation that `session` is in now."""
        return self._result(str, self._native.of_session(session))

    def of_folder(self, folder: str | os.PathLike[str]) -> str | None:
        """The id of the latest main conversation of the project that `folder` is in."""
        return self._result(str, self._native.of_folder(os.path.abspath(folder)))

    def status(self, conversation: str) -> Status:
        """Where a conversation stands after its latest request. It reads no item, so it is quick."""
        return self._result(Status, self._native.status(conversation))

    def in_session(self, session: str) -> list[str]:
        """The ids of the conversations that had a request with this `session`, the latest called first."""
        return self._result(list[str], self._native.in_session(session))

    def users(self) -> list[str]:
        """The users who have stored something."""
        return self._result(list[str], self._native.users())

    def show(self, conversation: str) -> Overview:
        """A conversation's folds, branches and pins, and what the model sees of it."""
        return self._result(Overview, self._native.show(conversation))

    def export(self, conversation: str) -> dict[str, Any]:
        """A conversation's whole original history, as a request body."""
        return self._result(dict[str, Any], self._native.export(conversation))

    def export_to(self, handle: str) -> dict[str, Any]:
        """`export`, for the branch that ends with this item."""
        return self._result(dict[str, Any], self._native.export_to(handle))

    def calls(self, conversation: str) -> list[RecordedCall]:
        """A conversation's calls with their costs, oldest first."""
        return self._result(list[RecordedCall], self._native.calls(conversation))

    def totals(self, conversations: Sequence[str] | None = None, *, since: datetime | None = None) -> Totals:
        """Adds up the calls and summaries of these conversations, or of all."""
        return self._result(Totals, self._native.totals(conversations, milliseconds(since or 0)))

    def costs(
        self,
        *,
        by: Literal["day", "project", "model", "conversation"] = "day",
        since: datetime | None = None,
        local_days: bool = False,
    ) -> CostReport:
        """What was spent and saved. Days begin at midnight in UTC, or with `local_days` on this machine."""
        return self._result(CostReport, self._native.costs(by, milliseconds(since or 0), local_days))

    def store_artifact(self, conversation: str, text: str, *, kind: str = "note", label: str = "") -> str:
        """Stores `text` beside a history, to be searched and read by the handle that this returns."""
        return self._result(str, self._native.store_artifact(conversation, kind, label, text))

    def artifacts(self, conversation: str) -> list[Artifact]:
        """A conversation's artifacts, oldest first."""
        return self._result(list[Artifact], self._native.artifacts(conversation))

    def order_fold(self, conversation: str, *, focus: str | None = None) -> None:
        """Has a conversation folded at its next request, whichever process prepares that."""
        self._callbacks.run(self._native.order_fold(conversation, focus))

    def order_unfold(self, conversation: str) -> None:
        """Has a conversation's latest fold undone at its next request."""
        self._callbacks.run(self._native.order_unfold(conversation))

    def order_pin(self, handle: str) -> str:
        """Has an item kept whole from the next request on, and returns its conversation's id."""
        return self._result(str, self._native.order_pin(handle))

    def order_unpin(self, handle: str) -> str:
        """Takes a pin back, and returns its conversation's id."""
        return self._result(str, self._native.order_unpin(handle))

    def forget(self, conversation: str) -> None:
        """Removes a conversation with all its branches and artifacts."""
        self._callbacks.run(self._native.forget(conversation))

    def forget_user(self, user: str) -> list[str]:
        """Removes all that `user` has stored, and returns the ids of the conversations."""
        return self._result(list[str], self._native.forget_user(user))

    def forget_session(self, session: str) -> list[str]:
        """Removes every conversation that had a request with this `session`, and returns their ids."""
        return self._result(list[str], self._native.forget_session(session))

    def forget_older_than(self, age: timedelta) -> list[str]:
        """Removes the conversations that were last written more than `age` ago, and returns their ids."""
        return self._result(list[str], self._native.forget_older_than(age))

    def tools(self, dialect: Dialect) -> list[Any]:
        """The definitions of the recall tools, to add to the `tools` of a request."""
        definitions: list[Any] = json.loads(self._native.tools(dialect))
        return definitions

    def run_tool(self, name: str, arguments: str | Mapping[str, Any]) -> str | None:
        """The result of a model's call to a recall tool; `None` for any other tool.

        Bad arguments give a result that says what is wrong, for the model to read.
        """
        result: str | None = json.loads(
            self._callbacks.run(self._native.run_tool(name, _json.document(arguments)))
        )
        return result
