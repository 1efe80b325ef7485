"""pleat for the OpenAI Agents SDK. It needs the extra `pleat-context[openai-agents]`."""

import asyncio
import dataclasses
import json
import traceback
from collections.abc import Mapping
from contextvars import ContextVar
from functools import partial
from typing import Any, cast

from agents import (
    Agent,
    FunctionTool,
    Model,
    ModelResponse,
    ModelTracing,
    RunContextWrapper,
    RunHooks,
    SessionSettings,
    Tool,
    Usage,
)
from agents.items import TResponseInputItem
from agents.models import get_default_model
from agents.run import CallModelData, ModelInputData
from agents.tracing import get_current_trace

from . import _json
from ._call import Call
from ._engine import Engine
from ._http import Run, current_run, is_wrapped, latest_run
from ._recall import Recall
from ._types import NewItem

__all__ = ["PleatHook", "PleatSession", "recall_tools"]

# The SDK calls the filter and the hooks of one model call in one context, so runs may share a hook.
_in_flight: ContextVar[Call[Any] | None] = ContextVar("pleat_in_flight", default=None)


class PleatHook(RunHooks[Any]):
    """Makes the input of every model call fit, inside a tool loop too.

    Give it to a run as `RunConfig(call_model_input_filter=hook)`. If the model calls through a client from
    `wrap`, that client does the work with this hook's Engine, and recovers from an overflow.

    For any other model the hook folds the input itself, and sees no errors. Give it as `hooks=hook` as well,
    and each call's usage is reported. `model` names the model where pleat cannot tell its name.

    A request's session is the run's `session`, or else its `group_id`. For a user, give `engine.for_user(…)`.
    """

    def __init__(self, engine: Engine, *, model: str | None = None) -> None:
        self._engine = engine
        self._model = model

    async def __call__(self, data: CallModelData[Any]) -> ModelInputData:
        """The SDK's `call_model_input_filter`."""
        agent, given, turn, trace = data.agent, data.model_data, _variables_of_the_turn(), get_current_trace()
        session, model = _session_of(turn), _model_of(agent, turn)
        latest_run.set(Run(self._engine, session, lambda: get_current_trace() is trace))
        _in_flight.set(None)
        if is_wrapped(getattr(model, "_client", None)):
            return given

        request: dict[str, Any] = {
            "model": self._model or _name_of(agent),
            "instructions": given.instructions,
            "input": given.input,
            "tools": [_definition(tool) for tool in agent.tools if isinstance(tool, FunctionTool)],
            "max_output_tokens": agent.model_settings.max_tokens,
        }
        request = {name: value for name, value in request.items() if value is not None}
        narrator = None if model is None else partial(_ask_for_summary, model, agent, turn)
        call = self._engine._call_with_model(request, narrator, dialect="responses", session=session)
        body = (await call.aprepare()).body
        _in_flight.set(call)
        return ModelInputData(input=body["input"], instructions=body.get("instructions"))

    async def on_llm_end(
        self, context: RunContextWrapper[Any], agent: Agent[Any], response: ModelResponse
    ) -> None:
        """Reports the call's usage."""
        if call := _in_flight.get():
            await asyncio.to_thread(call.accepted, _usage_of(response.usage))


class PleatSession:
    """A `Session` in the Engine's store. It keeps the whole history, whatever the model sees of it."""

    def __init__(
        self, engine: Engine, session_id: str, *, session_settings: SessionSettings | None = None
    ) -> None:
        self._engine = engine
        self.session_id = session_id
        self.session_settings = session_settings
        self._conversation = engine.conversation(session_id, "responses")

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        """The history, or its newest `limit` items."""
        if limit is None and self.session_settings:
            limit = self.session_settings.limit
        if await asyncio.to_thread(self._conversation.expire_confirmations):
            # A checkpoint of the hook's copy may quote the confirmation.
            await self._forget_the_copy()
        items = await asyncio.to_thread(self._conversation.items)
        first = 0 if limit is None or limit < 0 else max(len(items) - limit, 0)
        return [cast(TResponseInputItem, item.display) for item in items[first:]]

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        """Appends items, all or none."""
        # The hook adds a turn's context when it is sent, so none is added here.
        await self._conversation.aextend(NewItem(item, sent_elsewhere=True) for item in items)

    async def pop_item(self) -> TResponseInputItem | None:
        """Removes the newest item, and returns it."""
        item = await asyncio.to_thread(self._conversation.pop)
        return None if item is None else cast(TResponseInputItem, item.display)

    async def clear_session(self) -> None:
        """Removes every item, and the copy that a `PleatHook` of the same Engine has made of them."""
        await asyncio.to_thread(self._conversation.clear)
        await self._forget_the_copy()

    async def _forget_the_copy(self) -> None:
        await asyncio.to_thread(self._engine.archive.forget_session, self.session_id)


def recall_tools(engine: Engine) -> list[Tool]:
    """The tools with which an agent searches and reads what was folded away.

    In a run that has a `PleatHook` and a session, they see that session's conversations alone.
    """

    def as_tool(definition: dict[str, Any]) -> Tool:
        async def run_tool(_: object, arguments: str) -> str | None:
            run = current_run()
            own = Recall(run.engine, session=run.session) if run and run.session else engine.archive
            return await asyncio.to_thread(own.run_tool, definition["name"], arguments)

        name, description, schema = (definition[key] for key in ("name", "description", "parameters"))
        return FunctionTool(name, description, schema, run_tool, strict_json_schema=False)

    return [as_tool(definition) for definition in engine.archive.tools("responses")]


def _variables_of_the_turn() -> Mapping[str, Any]:
    """The SDK tells a filter nothing of the run's session or config, but the filter's caller has them."""
    for frame, _ in traceback.walk_stack(None):
        if frame.f_globals.get("__name__", "").startswith("agents.") and "session" in frame.f_locals:
            return dict(frame.f_locals)
    return {}


def _session_of(turn: Mapping[str, Any]) -> str | None:
    session = getattr(turn.get("session"), "session_id", None)
    return getattr(get_current_trace(), "group_id", None) if session is None else str(session)


def _model_of(agent: Agent[Any], turn: Mapping[str, Any]) -> Model | None:
    """The model that the SDK is about to call; `None` outside a run."""
    if (config := turn.get("run_config")) is None:
        return None
    chosen = config.model or agent.model
    return chosen if isinstance(chosen, Model) else cast(Model, config.model_provider.get_model(chosen))


def _name_of(agent: Agent[Any]) -> str:
    name = agent.model if isinstance(agent.model, str) else getattr(agent.model, "model", None)
    return name if isinstance(name, str) else get_default_model()


async def _ask_for_summary(model: Model, agent: Agent[Any], turn: Mapping[str, Any], body: bytes) -> bytes:
    """A request that goes on from the agent's last has the same tools, so that it finds the cache."""
    request = json.loads(body)
    has_tools = "tools" in request
    tools, handoffs = (turn.get("all_tools", []), turn.get("handoffs", [])) if has_tools else ([], [])
    settings = dataclasses.replace(
        agent.model_settings.resolve(turn["run_config"].model_settings),
        max_tokens=request.get("max_output_tokens"),
        tool_choice="none" if tools or handoffs else None,
    )
    response = await model.get_response(
        request.get("instructions"),
        request["input"],
        settings,
        tools,
        None,
        handoffs,
        ModelTracing.DISABLED,
        previous_response_id=None,
        conversation_id=None,
        prompt=None,
    )
    reply = {"object": "response", "status": "completed", "output": response.output}
    return _json.encode(reply | {"usage": _usage_of(response.usage)})


def _usage_of(usage: Usage) -> dict[str, Any]:
    return {
        "input_tokens": usage.input_tokens,
        "input_tokens_details": usage.input_tokens_details,
        "output_tokens": usage.output_tokens,
    }


def _definition(tool: FunctionTool) -> dict[str, Any]:
    schema = tool.params_json_schema
    return {"type": "function", "name": tool.name, "description": tool.description, "parameters": schema}
