"""pleat for the OpenAI Agents SDK. It needs the extra `pleat-context[openai-agents]`."""

import asyncio
import traceback
from contextvars import ContextVar
from typing import Any, cast

from agents import Agent, FunctionTool, ModelResponse, RunContextWrapper, RunHooks, SessionSettings, Tool
from agents.items import TResponseInputItem
from agents.models import get_default_model
from agents.run import CallModelData, ModelInputData
from agents.tracing import get_current_trace

from ._engine import Engine
from ._prepared import Prepared

__all__ = ["PleatHook", "PleatSession", "recall_tools"]

# The SDK calls the filter and the hooks of one model call in one context, so runs may share a hook.
_in_flight: ContextVar[Prepared[Any] | None] = ContextVar("pleat_in_flight", default=None)


class PleatHook(RunHooks[Any]):
    """Makes the input of every model call fit, inside a tool loop too.

    Give it to a run as `RunConfig(call_model_input_filter=hook)`. Give it as `hooks=hook` as well, and each
    call's usage is reported. `model` names the model where the run's config does and the agent does not.

    A request's session is the run's `session`, or else its `group_id`. For a user, give `engine.for_user(…)`.
    """

    def __init__(self, engine: Engine, *, model: str | None = None) -> None:
        self._engine = engine
        self._model = model

    async def __call__(self, data: CallModelData[Any]) -> ModelInputData:
        """The SDK's `call_model_input_filter`."""
        agent, given = data.agent, data.model_data
        request: dict[str, Any] = {
            "model": self._model or _model_of(agent),
            "instructions": given.instructions,
            "input": given.input,
            "tools": [_definition(tool) for tool in agent.tools if isinstance(tool, FunctionTool)],
            "max_output_tokens": agent.model_settings.max_tokens,
        }
        request = {name: value for name, value in request.items() if value is not None}
        prepared = await self._engine.aprepare(request, dialect="responses", session=_session_of_the_run())
        _in_flight.set(prepared)
        return ModelInputData(input=prepared.body["input"], instructions=prepared.body.get("instructions"))

    async def on_llm_end(
        self, context: RunContextWrapper[Any], agent: Agent[Any], response: ModelResponse
    ) -> None:
        """Reports the call's usage."""
        if prepared := _in_flight.get():
            usage = {
                "input_tokens": response.usage.input_tokens,
                "input_tokens_details": response.usage.input_tokens_details,
                "output_tokens": response.usage.output_tokens,
            }
            await asyncio.to_thread(prepared.report_usage, usage)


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
        items = await asyncio.to_thread(self._conversation.items)
        first = 0 if limit is None or limit < 0 else max(len(items) - limit, 0)
        return [cast(TResponseInputItem, item.display) for item in items[first:]]

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        """Appends items, all or none."""
        # The hook adds a turn's context when it is sent, so none is added here.
        task = self._conversation._extension(items, sent_elsewhere=True)
        await self._conversation._callbacks.arun(task)

    async def pop_item(self) -> TResponseInputItem | None:
        """Removes the newest item, and returns it."""
        item = await asyncio.to_thread(self._conversation.pop)
        return None if item is None else cast(TResponseInputItem, item.display)

    async def clear_session(self) -> None:
        """Removes every item, and the copy that a `PleatHook` of the same Engine has made of them."""
        await asyncio.to_thread(self._conversation.clear)
        await asyncio.to_thread(self._engine.archive.forget_session, self.session_id)


def recall_tools(engine: Engine) -> list[Tool]:
    """The tools with which an agent searches and reads what was folded away."""
    archive = engine.archive

    def as_tool(definition: dict[str, Any]) -> Tool:
        async def run(_: object, arguments: str) -> str | None:
            return await asyncio.to_thread(archive.run_tool, definition["name"], arguments)

        name, description, schema = (definition[key] for key in ("name", "description", "parameters"))
        return FunctionTool(name, description, schema, run, strict_json_schema=False)

    return [as_tool(definition) for definition in archive.tools("responses")]


def _session_of_the_run() -> str | None:
    # The SDK tells a filter nothing of the run's session, but the function that calls the filter has it.
    # A context variable would outlive the run, and could lend its session to the next.
    for frame, _ in traceback.walk_stack(None):
        if frame.f_globals.get("__name__", "").startswith("agents.") and "session" in frame.f_locals:
            if (session_id := getattr(frame.f_locals["session"], "session_id", None)) is not None:
                return str(session_id)
            break
    group: str | None = getattr(get_current_trace(), "group_id", None)
    return group


def _model_of(agent: Agent[Any]) -> str:
    name = agent.model if isinstance(agent.model, str) else getattr(agent.model, "model", None)
    return name if isinstance(name, str) else get_default_model()


def _definition(tool: FunctionTool) -> dict[str, Any]:
    schema = tool.params_json_schema
    return {"type": "function", "name": tool.name, "description": tool.description, "parameters": schema}
