"""Planners, and the providers that ship."""

import json

import pytest

from pleat_context import (
    Block,
    ConfigError,
    Engine,
    EntrypointHints,
    InstructionFiles,
    MemoryNotes,
    RetrievalRouting,
)


def sent(engine, prompt, **fields):
    conversation = engine.conversation("work", "chat", model="gpt-5", **fields)
    conversation.append(prompt)
    return json.dumps(conversation.prepare().body)


def test_instruction_files_and_entrypoint_hints_read_the_workspace(tmp_path):
    (tmp_path / "AGENTS.md").write_text("Indent with tabs.")
    (tmp_path / "CLAUDE.md").write_text("Sign your commits.")
    (tmp_path / "invoice_parser.py").write_text("def parse_invoice(): ...")
    engine = Engine(providers=[InstructionFiles(also=["CLAUDE.md"]), EntrypointHints()], workspace=tmp_path)
    request = sent(engine, "Fix the invoice parser")
    assert all(text in request for text in ("Indent with tabs.", "Sign your commits.", "invoice_parser.py"))


def test_notes_are_recalled_by_the_prompt(tmp_path):
    (tmp_path / "ferry.md").write_text("# Ferry\n\nThe ferry leaves at 9:15.")
    (tmp_path / "bus.md").write_text("# Bus\n\nBuses stop running by midnight.")
    request = sent(Engine(providers=[MemoryNotes(tmp_path, limit=1)]), "When does the ferry leave?")
    assert ("9:15" in request, "midnight" in request) == (True, False)


def test_retrieval_routing_names_one_of_the_agents_tools():
    tools = [{"type": "function", "function": {"name": name}} for name in ("grep", "read_file")]
    request = sent(Engine(providers=[RetrievalRouting()]), "Where is `parse_invoice` defined?", tools=tools)
    assert "grep" in json.dumps(json.loads(request)["messages"])


@pytest.mark.parametrize("workspace", [None, "no-such-folder"])
def test_a_provider_without_its_workspace_is_refused(workspace):
    with pytest.raises(ConfigError, match=workspace or "workspace"):
        Engine(providers=[InstructionFiles()], workspace=workspace)


def test_planners_change_the_blocks_in_turn(tmp_path):
    def records(turn):
        assert turn.workspace == tmp_path
        return [Block("Gold member."), Block("Owes 40 euros.", metadata={"private": True})]

    def withhold(turn, blocks):
        return [block for block in blocks if not block.metadata.get("private")]

    async def add(turn, blocks):
        blocks.append(Block(f"{len(blocks)} record for: {turn.prompt}"))

    request = sent(Engine(providers=[records], planners=[withhold, add], workspace=tmp_path), "Hello")
    assert [text in request for text in ("Gold member.", "Owes", "1 record for: Hello")] == [
        True,
        False,
        True,
    ]


def test_a_planner_that_fails_lets_no_block_through(caplog):
    def broken(turn, blocks):
        raise RuntimeError("no policy")

    assert "Owes" not in sent(Engine(providers=[lambda _: "Owes 40 euros."], planners=[broken]), "Hello")
    assert "no policy" in caplog.text


def test_the_budget_keeps_the_higher_priority():
    blocks = [Block("minor " * 300, priority=1), Block("Urgent.", priority=90)]
    request = sent(Engine(providers=[lambda _: blocks], context_budget=60), "Hello")
    assert "Urgent." in request
    assert request.count("minor") < 60
