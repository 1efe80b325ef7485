"""Two customers who type the same words never get each other's context, in any adapter."""

import json
from contextvars import ContextVar

import pytest
from agents import Agent, OpenAIResponsesModel, RunConfig, Runner, SQLiteSession
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from openai import AsyncOpenAI, OpenAI

from pleat_context import Block, Engine, wrap
from pleat_context.langchain import PleatMiddleware
from pleat_context.openai_agents import PleatHook, PleatSession

CARDS = {"ann": "card ending 4242", "bob": "card ending 1881"}
TURNS = [(typed, who) for typed in ("Hi", "What is my card?", "Thanks") for who in CARDS]
serving = ContextVar("serving")


class Desk:
    """An Engine whose provider gives the record of whoever is being served."""

    def __init__(self, standing):
        self.callers = set()

        def record(turn):
            self.callers.add((turn.user, turn.session))
            return Block(CARDS[serving.get()], standing=standing)

        self.engine = Engine(providers=[record])


@pytest.fixture(params=[False, True], ids=["for a turn", "standing"])
def desk(request):
    return Desk(request.param)


def assert_each_got_their_own(provider):
    sent = [json.dumps(request) for request in provider.requests()]
    assert [[who for who, card in CARDS.items() if card in body] for body in sent] == [
        [who] for _, who in TURNS
    ]


@pytest.mark.parametrize("named_by", [None, "session", "user"])
def test_wrap(provider, desk, named_by, caplog):
    histories = {who: [] for who in CARDS}
    with OpenAI() as client:
        for typed, who in TURNS:
            serving.set(who)
            histories[who].append({"role": "user", "content": typed})
            wrapped = wrap(client, desk.engine, **({named_by: who} if named_by else {}))
            wrapped.chat.completions.create(model="gpt-5", max_tokens=1234, messages=histories[who])
            histories[who].append({"role": "assistant", "content": "Certainly."})
    assert_each_got_their_own(provider)
    assert "x-pleat" not in json.dumps(provider.requests())
    assert {name for caller in desk.callers for name in caller} == {None, *(CARDS if named_by else ())}
    assert len([line for line in caplog.messages if "no session" in line]) == (named_by is None)


@pytest.mark.anyio
async def test_the_agents_sdk_passes_on_its_session_and_clears_the_hooks_copy(provider, desk):
    sessions = {"ann": PleatSession(desk.engine, "ann"), "bob": SQLiteSession("bob")}
    config = RunConfig(call_model_input_filter=PleatHook(desk.engine))
    async with AsyncOpenAI() as client:
        agent = Agent("Desk", model=OpenAIResponsesModel("gpt-5", client))
        for typed, who in TURNS:
            serving.set(who)
            if typed == "Hi":
                await Runner.run(agent, typed, session=sessions[who], run_config=config)
                continue
            async for _ in Runner.run_streamed(
                agent, typed, session=sessions[who], run_config=config
            ).stream_events():
                pass
    sessions["bob"].close()
    assert_each_got_their_own(provider)
    assert desk.callers == {(None, "ann"), (None, "bob")}

    assert len(desk.engine.archive.conversations()) == 3
    await sessions["ann"].clear_session()
    assert len({hit.conversation for hit in desk.engine.archive.search("What is my card")}) == 1


def test_langchain_passes_on_its_thread_and_its_user(provider, desk):
    middleware = [PleatMiddleware(desk.engine)]
    agent = create_agent(ChatOpenAI(model="gpt-5"), middleware=middleware, checkpointer=InMemorySaver())
    for typed, who in TURNS:
        serving.set(who)
        user = {"pleat_user": "bob"} if who == "bob" else {}
        agent.invoke({"messages": [typed]}, {"configurable": {"thread_id": who} | user})
    assert_each_got_their_own(provider)
    assert desk.callers == {(None, "ann"), ("bob", "bob")}
    assert len(desk.engine.archive.forget_user("bob")) == 1
    assert desk.engine.for_user("bob").archive.conversations() == []
