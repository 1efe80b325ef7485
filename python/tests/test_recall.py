"""The ready recall tools, which see their caller's conversation alone."""

import inspect
import json

import pytest
from anthropic import Anthropic, AsyncAnthropic, beta_async_tool, beta_tool
from openai import AsyncOpenAI, OpenAI
from pydantic_ai import Agent, UsageLimits
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from pleat_context import ConfigError, Engine, Recall, wrap
from pleat_context import anthropic as for_anthropic
from pleat_context import pydantic_ai as for_pydantic_ai
from support import FACT, STEPS, WINDOW, history, page

SURVEY = {
    "model": "claude-test",
    "max_tokens": 500,
    "messages": [{"role": "user", "content": "Survey the pages."}],
}


@pytest.fixture
def events():
    return []


@pytest.fixture
def engine(events):
    return Engine(window=WINDOW, on_event=events.append)


@pytest.fixture
def read_page(provider):
    def read_page(number: int) -> str:
        """Reads a page."""
        if number == STEPS - 1:
            provider.control(
                "replies", [{"calls": [{"name": "pleat_search", "arguments": {"query": "ferry"}}]}]
            )
        return page(number)

    provider.script_survey()
    return read_page


def test_anthropics_tool_runner(provider, engine, events, read_page):
    client = wrap(Anthropic(), engine, session="survey")
    tools = [beta_tool(read_page), *for_anthropic.recall_tools(Recall(client))]
    client.beta.messages.tool_runner(tools=tools, **SURVEY).until_done()
    provider.assert_survey_went_well(events)
    provider.assert_fact_was_recalled()


@pytest.mark.anyio
async def test_anthropics_async_tool_runner(provider, engine, events, read_page):
    @beta_async_tool(name="read_page")
    async def read(number: int) -> str:
        """Reads a page."""
        return read_page(number)

    async with wrap(AsyncAnthropic(), engine, session="survey") as client:
        tools = [read, *for_anthropic.async_recall_tools(Recall(client))]
        await client.beta.messages.tool_runner(tools=tools, **SURVEY).until_done()
    provider.assert_survey_went_well(events)
    provider.assert_fact_was_recalled()


@pytest.mark.anyio
@pytest.mark.parametrize("tools_of", [for_pydantic_ai.recall_tools, Recall.functions])
async def test_pydantic_ai(provider, engine, events, read_page, tools_of):
    async with wrap(AsyncOpenAI(), engine, session="survey") as client:
        model = OpenAIChatModel("gpt-test", provider=OpenAIProvider(openai_client=client))
        agent = Agent(model, tools=[read_page, *tools_of(Recall(client))])
        await agent.run("Survey the pages.", usage_limits=UsageLimits(request_limit=None))
    provider.assert_survey_went_well(events)
    provider.assert_fact_was_recalled()


def test_the_functions_take_what_the_tools_take():
    recall = Recall(Engine(), session="survey")
    functions = {each.__name__: set(inspect.signature(each).parameters) for each in recall.functions()}
    defined = {tool["name"]: set(tool["parameters"]["properties"]) for tool in recall.tools("responses")}
    assert functions == defined


@pytest.mark.parametrize("dialect", ["chat", "responses", "messages"])
def test_one_call_answers_the_recall_calls_of_a_reply(provider, engine, dialect):
    create, fields = {
        "chat": (OpenAI().chat.completions.create, {"model": "gpt-5"}),
        "responses": (OpenAI().responses.create, {"model": "gpt-5", "store": False}),
        "messages": (Anthropic().messages.create, {"model": "claude-test", "max_tokens": 500}),
    }[dialect]
    conversation = engine.conversation("trip", dialect)
    recall = Recall(conversation)
    conversation.set_fields(tools=recall.tools(dialect), **fields)
    conversation.store_artifact(FACT)
    conversation.append("When do we leave?")
    calls = [{"name": "pleat_search", "arguments": {"query": query}} for query in ("ferry", "airship")]
    provider.control("replies", [{"calls": calls}])

    reply = create(**conversation.prepare().body)
    conversation.append_reply(reply)
    conversation.extend(recall.answer(reply))
    assert recall.answer(create(**conversation.prepare().body)) == []
    provider.assert_fact_was_recalled()


def test_the_results_of_the_callers_own_tools_stand_in_order_with_them(engine):
    calls = [("toolu_1", "weather"), ("toolu_2", "pleat_search"), ("toolu_3", "unanswered")]
    content = [
        {"type": "tool_use", "id": id, "name": name, "input": {"query": "ferry"}} for id, name in calls
    ]
    reply = {"type": "message", "role": "assistant", "content": content}
    [message] = Recall(engine, session="trip").answer(reply, {"toolu_1": "Sunny."})
    assert [block["tool_use_id"] for block in message["content"]] == ["toolu_1", "toolu_2"]
    assert "Sunny." in json.dumps(message["content"][0])


@pytest.mark.parametrize(
    "other",
    [{"session": "other", "user": "ann"}, {"session": "survey", "user": "bob"}, {"session": "survey"}],
)
def test_another_caller_gets_nothing_even_with_the_handle(engine, other):
    engine.prepare(history(20), session="survey", user="ann")
    engine.prepare({"model": "gpt-5", "messages": [{"role": "user", "content": "Hello"}]}, **other)
    handle = engine.for_user("ann").archive.search("ferry")[0].handle
    asked = [
        ("pleat_search", {"query": "ferry"}),
        ("pleat_search", {"query": "ferry", "handle": handle}),
        ("pleat_read", {"handle": handle}),
        ("pleat_grep", {"handle": handle, "pattern": "ferry"}),
        ("pleat_tail", {"handle": handle, "lines": 30}),
    ]
    own, others = Recall(engine, session="survey", user="ann"), Recall(engine, **other)
    assert all(FACT in own.run_tool(*call) for call in asked)
    assert not any(FACT in others.run_tool(*call) for call in asked)


def test_recall_needs_to_know_whose_it_is(provider, engine):
    with pytest.raises(ConfigError, match="session"):
        Recall(wrap(OpenAI(), engine))
    with pytest.raises(TypeError, match="wrap"):
        Recall(OpenAI())
