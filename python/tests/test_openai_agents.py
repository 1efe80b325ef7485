import time

import pytest
from agents import (
    Agent,
    OpenAIChatCompletionsModel,
    OpenAIResponsesModel,
    RunConfig,
    Runner,
    Session,
    SessionSettings,
    function_tool,
)
from agents.run import CallModelData, ModelInputData
from openai import AsyncOpenAI

from pleat_context import Engine, wrap
from pleat_context.openai_agents import PleatHook, PleatSession, recall_tools
from support import FACT, NARRATIVE, STEPS, WINDOW, history, talk

pytestmark = pytest.mark.anyio


@pytest.fixture
async def surveyor(provider):
    @function_tool
    def read_page(number: int) -> str:
        """Reads a page."""
        return provider.read_page_then_recall(number)

    def agent(engine, model=OpenAIResponsesModel):
        tools = [read_page, *recall_tools(engine)]
        return Agent("Surveyor", instructions="Be thorough.", model=model("gpt-5", client), tools=tools)

    async with AsyncOpenAI() as client:
        yield agent


async def run(agent, prompt, engine, streamed=False, **options):
    hook = PleatHook(engine)
    options |= {"run_config": RunConfig(call_model_input_filter=hook), "hooks": hook, "max_turns": 100}
    if not streamed:
        return await Runner.run(agent, prompt, **options)
    result = Runner.run_streamed(agent, prompt, **options)
    async for _ in result.stream_events():
        pass
    return result


@pytest.mark.parametrize(
    ("model", "streamed"),
    [(OpenAIResponsesModel, False), (OpenAIResponsesModel, True), (OpenAIChatCompletionsModel, False)],
)
async def test_a_tool_loop_runs_for_three_windows_recalls_and_resumes(
    provider, surveyor, tmp_path, model, streamed
):
    events = []
    settings = {"store": tmp_path / "pleat.db", "window": WINDOW, "on_event": events.append}
    engine = Engine(summarizer=lambda _: NARRATIVE, **settings)
    provider.script_survey(thinking="The next page." if model is OpenAIResponsesModel else None)
    agent, session = surveyor(engine, model), PleatSession(engine, "survey")
    assert (await run(agent, "Survey the pages.", engine, streamed, session=session)).final_output == "Done."
    provider.assert_fact_was_recalled()
    assert NARRATIVE in provider.requests()[-1]["body"]

    restarted = Engine(**settings)
    session = PleatSession(restarted, "survey")
    await run(surveyor(restarted, model), "Thank you.", restarted, streamed, session=session)
    provider.assert_survey_went_well(events)
    assert [item.get("type") for item in await session.get_items()].count("function_call_output") == STEPS + 1


@pytest.mark.parametrize("provider", [["--scale", "1.8"]], indirect=True)
@pytest.mark.parametrize("streamed", [False, True])
async def test_reported_usage_keeps_requests_within_a_window_that_counts_high(provider, surveyor, streamed):
    engine = Engine(window=WINDOW)
    provider.script_survey()
    await run(surveyor(engine), "Survey the pages.", engine, streamed)
    assert provider.control("counters")["overflows"] == 0


async def test_results_for_a_history_that_the_server_keeps_are_left_alone():
    items = [{"type": "function_call_output", "call_id": "call_1", "output": "Sunny."}]
    data = CallModelData(ModelInputData(items, None), Agent("Forecaster"), None)
    assert (await PleatHook(Engine())(data)).input == items


async def test_the_session_keeps_the_protocol():
    engine, items = Engine(providers=[lambda _: "Context."]), talk(2)
    session = PleatSession(engine, "chat")
    assert isinstance(session, Session)
    await session.add_items([])
    await session.add_items(items)
    assert await session.get_items() == await session.get_items(99) == items
    assert (await session.get_items(2), await session.get_items(0)) == (items[-2:], [])
    assert (
        await PleatSession(engine, "chat", session_settings=SessionSettings(limit=1)).get_items()
        == items[-1:]
    )
    assert await PleatSession(engine, "other").get_items() == []
    assert await session.pop_item() == items[-1]
    await session.clear_session()
    assert (await session.get_items(), await session.pop_item()) == ([], None)


@pytest.mark.parametrize("summarizer", [None, "none"])
async def test_the_agents_own_model_writes_the_narratives_unless_told_not_to(provider, surveyor, summarizer):
    engine = Engine(window=WINDOW, summarizer=summarizer, summary_budget=1.0)
    provider.script_survey()
    await run(surveyor(engine), "Survey the pages.", engine)
    assert (NARRATIVE in provider.requests()[-1]["body"]) == (summarizer is None)
    assert bool(provider.requests("summary")) == (summarizer is None)
    assert provider.control("counters")["refusals"] == []


@pytest.mark.parametrize("streamed", [False, True])
async def test_with_a_wrapped_client_an_overflow_is_recovered_and_recall_works(provider, streamed):
    @function_tool
    def read_page(number: int) -> str:
        """Reads a page."""
        return provider.read_page_then_recall(number)

    engine = Engine()
    provider.script_survey()
    async with wrap(AsyncOpenAI(), engine) as client:
        tools = [read_page, *recall_tools(engine)]
        agent = Agent("Surveyor", model=OpenAIResponsesModel("gpt-5", client), tools=tools)
        session = PleatSession(engine, "survey")
        result = await run(agent, "Survey the pages.", engine, streamed, session=session)
    assert result.final_output == "Done."
    assert provider.control("counters")["overflows"] > 0
    provider.assert_fact_was_recalled()
    assert len(engine.archive.in_session("survey")) == 1


async def test_recall_stays_within_the_runs_session(provider, surveyor):
    engine = Engine()
    engine.prepare(history(1), session="another")
    provider.control("replies", [{"calls": [{"name": "pleat_search", "arguments": {"query": "ferry"}}]}])
    await run(surveyor(engine), "When do we leave?", engine, session=PleatSession(engine, "trip"))
    assert "function_call_output" in provider.requests()[-1]["body"]
    assert FACT not in provider.requests()[-1]["body"]


async def test_a_confirmation_in_a_session_expires(provider, surveyor):
    now = [time.time()]
    engine = Engine(
        confirmations={"phrases": ["yes, delete it"], "expire_after": "10m"}, clock=lambda: now[0]
    )
    session = PleatSession(engine, "ops")
    await run(surveyor(engine), "yes, delete it", engine, session=session)
    await run(surveyor(engine), "Wait.", engine, session=session)
    now[0] += 601
    await run(surveyor(engine), "Go on.", engine, session=session)
    assert ["yes, delete it" in request["body"] for request in provider.requests()] == [True, True, False]
