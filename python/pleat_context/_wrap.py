"""Puts an Engine into a client of the `openai` or `anthropic` package."""

import functools
import sys
from collections.abc import Mapping
from typing import Any, TypeVar

from ._engine import Engine
from ._http import Caller, Sdk, folding_client
from ._types import Dialect

Client = TypeVar("Client")

# For each package: the name in its classes, and how the paths of its model calls end.
_PACKAGES: Mapping[str, tuple[str, Mapping[str, Dialect]]] = {
    "openai": (
        "OpenAI",
        {"/chat/completions": "chat", "/responses": "responses", "/responses/compact": "responses"},
    ),
    "anthropic": ("Anthropic", {"/v1/messages": "messages"}),
}


class _PrivateEngine(Engine):
    """The Engine of a client that was given none. Nobody can read its archive, so its store is bounded."""

    _is_private = True


def wrap(
    client: Client, engine: Engine | None = None, *, session: str | None = None, user: str | None = None
) -> Client:
    """A copy of `client` whose model calls are made to fit. `client` itself stays as it is.

    It takes `OpenAI`, `AsyncOpenAI`, `Anthropic` and `AsyncAnthropic`. Each call is prepared, its usage is
    reported, and after an overflow it is folded further and sent again. Unless `engine` has a summarizer, the
    call's own model writes the narratives. Without `engine`, the store is in memory, and drops the least
    recently used conversations to stay at about 128 MiB.

    `session` and `user` say whose calls these are, as in `Engine.prepare`. One call can name others, with
    the headers `x-pleat-session` and `x-pleat-user` in its `extra_headers`.

    Like a copy from `with_options`, it shares the connections of `client`, so closing one closes both.
    """
    sdk = _sdk_of(client)
    original: Any = client
    http_client = folding_client(original._client, engine or _PrivateEngine(), sdk, Caller(session, user))
    wrapped: Client = original.copy(http_client=http_client)
    return _without_threads(wrapped) if "messages" in sdk.routes.values() else wrapped


def _without_threads(client: Client) -> Client:
    """By default Anthropic's tool runner leaves its history with the provider, where pleat cannot fold it."""
    own: Any = client
    copy, messages = own.copy, own.beta.messages
    if hasattr(messages, "tool_runner"):
        messages.tool_runner = functools.partial(messages.tool_runner, thread=False)
    own.copy = own.with_options = lambda **options: _without_threads(copy(**options))
    return client


def _sdk_of(client: object) -> Sdk:
    for package, (name, routes) in _PACKAGES.items():
        # Whoever has a client has imported its package, and the other need not be installed.
        module = sys.modules.get(package)
        if module and isinstance(client, (getattr(module, name), getattr(module, f"Async{name}"))):
            return Sdk(routes, getattr(module, f"{name}Error"))
    raise TypeError(
        f"wrap takes OpenAI, AsyncOpenAI, Anthropic or AsyncAnthropic, not {type(client).__name__}"
    )
