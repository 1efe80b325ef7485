"""A conversation whose history pleat keeps."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, cast

from . import _json, _native, _records
from ._archive import Archive
from ._call import Call
from ._callbacks import Callbacks
from ._errors import InvalidInputError
from ._prepared import Prepared
from ._types import Dialect, Item, NewItem, Report


class Conversation:
    """A conversation whose history pleat keeps. Open one with `Engine.conversation`.

    Every method sees what any other thread or process has done, and every change is durable when it returns.
    An item is a dict or an SDK's object in the conversation's dialect, or a string for the user's message.
    """

    def __init__(self, native: _native.Conversation, callbacks: Callbacks) -> None:
        self._native, self._callbacks = native, callbacks
        self._result = callbacks.result

    @property
    def id(self) -> str:
        """The id that it was opened with, until a fold continues it in a child."""
        return self._native.id()

    @property
    def dialect(self) -> Dialect:
        """The dialect of its items and requests."""
        return cast(Dialect, self._native.dialect())

    @property
    def archive(self) -> Archive:
        """The archive of this conversation alone."""
        return Archive(self._native.archive(), self._callbacks)

    def set_fields(self, **fields: Any) -> None:
        """Sets all that its requests hold beside the history: the model, the system prompt, the tools.

        In Chat, the system prompt goes in as `messages=[{"role": "system", ...}]`. Fields are not stored.
        """
        self._native.set_fields(_json.encode(fields))

    def append(
        self, item: object, *, sent_as: object = None, note: str | None = None, sent_elsewhere: bool = False
    ) -> Item:
        """Appends an item. The keywords are those of `NewItem`."""
        return self.extend([NewItem(item, sent_as=sent_as, note=note, sent_elsewhere=sent_elsewhere)])[0]

    async def aappend(
        self, item: object, *, sent_as: object = None, note: str | None = None, sent_elsewhere: bool = False
    ) -> Item:
        """`append`, for asyncio."""
        new = NewItem(item, sent_as=sent_as, note=note, sent_elsewhere=sent_elsewhere)
        return (await self.aextend([new]))[0]

    def extend(self, items: Iterable[object]) -> list[Item]:
        """Appends several items, all or none. Any of them may be a `NewItem`."""
        return self._result(list[Item], self._native.extend(_encode_items(items)))

    async def aextend(self, items: Iterable[object]) -> list[Item]:
        """`extend`, for asyncio."""
        return await self._callbacks.aresult(list[Item], self._native.extend(_encode_items(items)))

    def append_reply(self, reply: object) -> list[Item]:
        """Appends the model's part of a whole reply: an SDK's object, a dict or JSON."""
        return self._result(list[Item], self._native.append_reply(_json.document(reply)))

    def attach_sent(self, item: Item, sent: object) -> bool:
        """Gives `item` the sent form that it turned out to have.

        Returns `False`, and changes nothing, if it has since been popped, rewritten or given a sent form.
        """
        stored = self._callbacks.run(self._native.item(item.handle))
        is_as_seen = _records.read(Item, stored) == item
        return is_as_seen and self._result(bool, self._native.attach_sent(stored, _json.encode(sent)))

    def replace(self, items: Iterable[object]) -> None:
        """Replaces the history. Items that it starts with already keep their handles and folds."""
        self._callbacks.run(self._native.replace(_encode_items(items)))

    async def areplace(self, items: Iterable[object]) -> None:
        """`replace`, for asyncio."""
        await self._callbacks.arun(self._native.replace(_encode_items(items)))

    def call(self) -> Call[dict[str, Any]]:
        """Begins a model call with the next request, which it prepares as often as the answers require."""
        return Call(self._native.call(_native.Options()), self._callbacks, _as_dict)

    def prepare(self) -> Prepared[dict[str, Any]]:
        """The next request: the fields and the view of the history."""
        return self._prepared(self._callbacks.run(self._native.prepare(_native.Options())))

    async def aprepare(self) -> Prepared[dict[str, Any]]:
        """`prepare`, for asyncio."""
        return self._prepared(await self._callbacks.arun(self._native.prepare(_native.Options())))

    def prepare_closing(self, instruction: str) -> Prepared[dict[str, Any]]:
        """The next request with an `instruction` after it that is not stored. It asks for text alone."""
        return self._prepared(self._callbacks.run(self._native.prepare_closing(instruction)))

    async def aprepare_closing(self, instruction: str) -> Prepared[dict[str, Any]]:
        """`prepare_closing`, for asyncio."""
        return self._prepared(await self._callbacks.arun(self._native.prepare_closing(instruction)))

    def fold(self, *, focus: str | None = None, up_to: Item | str | None = None) -> Report:
        """Folds now. The narrative dwells on `focus`, and `up_to` is the first item to stay in view."""
        return self._result(Report, self._native.fold(_fold_options(focus, up_to)))

    async def afold(self, *, focus: str | None = None, up_to: Item | str | None = None) -> Report:
        """`fold`, for asyncio."""
        return await self._callbacks.aresult(Report, self._native.fold(_fold_options(focus, up_to)))

    def preview_fold(self, *, up_to: Item | str | None = None) -> Prepared[dict[str, Any]]:
        """The request that `fold` would lead to, without a new narrative. Nothing is stored."""
        return self._prepared(self._callbacks.run(self._native.preview_fold(_fold_options(None, up_to))))

    def undo_fold(self) -> None:
        """Undoes the latest fold, from the next request on and for as long as that fits."""
        self._callbacks.run(self._native.undo_fold())

    def fold_into_child(self, enabled: bool = True) -> None:
        """Whether a fold ends the conversation and continues it in a child, to which this object moves on."""
        self._native.fold_into_child(enabled)

    def parent(self) -> str | None:
        """The id of the conversation that this one was forked or continued from."""
        return self._result(str, self._native.parent())

    def continued_in(self) -> str | None:
        """The id of the child that took its place, if a fold ended it."""
        return self._result(str, self._native.continued_in())

    def pin(self, item: Item | str) -> None:
        """Keeps an item, or the item with this handle, whole in every later request."""
        self._callbacks.run(self._native.pin(_handle_of(item)))

    def items(self) -> list[Item]:
        """The whole history, folded items included."""
        return self._result(list[Item], self._native.items())

    def pop(self) -> Item | None:
        """Removes the newest item, and returns it."""
        return self._result(Item, self._native.pop())

    def clear(self) -> None:
        """Removes every item, with all that was made from them."""
        self._callbacks.run(self._native.clear())

    def fork(self, id: str) -> "Conversation":
        """Starts the conversation `id` as a copy of this one, with the same fields."""
        return Conversation(self._callbacks.run(self._native.fork(id)), self._callbacks)

    def redact(self, text: str, replacement: str = "[redacted]") -> bool:
        """Replaces `text` wherever it stands, in checkpoints and recall too. Returns whether it was found."""
        return self._result(bool, self._native.redact(text, replacement))

    def strip_media(self, item: Item | str) -> bool:
        """Removes the images and documents of an item. Returns whether it had any."""
        return self._result(bool, self._native.strip_media(_handle_of(item)))

    def replace_item(self, item: Item | str, new: object) -> bool:
        """Puts `new` in place of both forms of an item. It must have the same role, calls and results."""
        return self._result(bool, self._native.replace_item(_handle_of(item), _json.encode(new)))

    def merge_with_next(self, item: Item | str) -> bool:
        """Makes one message of an item and the next, which must have the same role."""
        return self._result(bool, self._native.merge_with_next(_handle_of(item)))

    def expire_confirmations(self) -> bool:
        """Makes void the confirmations that are too old, and returns whether there was one.

        Preparing a request does this, so call it only before you send `items` yourself.
        """
        return self._result(bool, self._native.expire_confirmations())

    def store_artifact(self, text: str, *, kind: str = "note", label: str = "") -> str:
        """Stores `text` beside the history, to be searched and read by the handle that this returns."""
        return self._result(str, self._native.store_artifact(kind, label, text))

    def __repr__(self) -> str:
        return f"<Conversation {self.id!r}>"

    def _prepared(self, native: _native.Prepared) -> Prepared[dict[str, Any]]:
        return Prepared(native, _as_dict(native.new_body()), self._callbacks)


def _encode_items(items: Iterable[object]) -> bytes:
    if isinstance(items, str | Mapping):
        raise InvalidInputError("this takes several items: use append for one")
    return _json.encode([vars(item if isinstance(item, NewItem) else NewItem(item)) for item in items])


def _fold_options(focus: str | None, up_to: Item | str | None) -> _native.Options:
    return _native.Options(focus=focus, up_to=None if up_to is None else _handle_of(up_to))


def _handle_of(item: Item | str) -> str:
    return item.handle if isinstance(item, Item) else item


def _as_dict(body: bytes | None) -> dict[str, Any]:
    request: dict[str, Any] = json.loads(body or b"")
    return request
