import json
from datetime import datetime, timedelta, timezone

import pytest
from openai import OpenAI

from pleat_context import Engine, InvalidInputError, NotFoundError, wrap
from support import FACT, WINDOW, history, page


@pytest.fixture
def engine(provider):
    """Has sent a history that needed a fold."""
    engine = Engine(window=WINDOW, summarizer="none")
    wrap(OpenAI(), engine, session="survey", user="ann").chat.completions.create(**history(20))
    return engine


@pytest.fixture
def archive(engine):
    return engine.for_user("ann").archive


@pytest.fixture
def first_page(archive):
    return archive.search("ferry lighthouse")[0].handle


def test_pages_add_up_to_the_text(archive, first_page):
    pages = [archive.page(first_page, bytes=500)]
    while (place := pages[-1].next) is not None:
        pages.append(archive.page(first_page, line=place.line, offset=place.offset, bytes=500))
    assert len(pages) > 3
    assert "".join(each.text for each in pages) == archive.read(first_page) == page(0)
    assert archive.tail(first_page, lines=2).text.splitlines() == page(0).splitlines()[-2:]


def test_grep_finds_lines_and_names_a_bad_pattern(archive, first_page):
    found = archive.grep(first_page, "FERRY.*nine", ignore_case=True, context=1)
    assert [(line.line, line.is_match) for line in found.lines] == [(20, False), (21, True), (22, False)]
    assert (found.lines[1].text, found.total, found.next_skip) == (FACT, 1, None)
    assert archive.grep(first_page, "(", literal=True).total == 0
    with pytest.raises(InvalidInputError, match="pattern"):
        archive.grep(first_page, "(")


def test_a_search_can_be_narrowed_and_a_hit_read_with_its_neighbours(archive, first_page):
    [hit] = archive.search("When does the ferry leave?", role="tool", limit=1)
    assert (hit.handle, hit.title) == (first_page, "Survey the pages.")
    for narrowed in ({"role": "user"}, {"project": "other"}, {"since": hit.at + timedelta(days=1)}):
        assert archive.search("ferry", **narrowed) == []
    assert "read_page" in archive.page(first_page, around=1).text
    with pytest.raises(InvalidInputError, match="captain"):
        archive.search("ferry", role="captain")


def test_a_handoff_has_the_request_within_its_budget(engine, archive):
    brief = engine.for_user("ann").handoff(archive.resolve(), budget=2000)
    assert "Survey the pages." in brief
    assert len(brief.split()) < 2000


def test_the_originals_can_be_exported(archive, first_page):
    messages = history(20)["messages"]
    assert archive.export(archive.resolve())["messages"] == messages
    assert archive.export_to(first_page)["messages"] == messages[:3]
    assert archive.original(first_page) == messages[2]


def test_an_overview_has_the_folds_and_the_view(archive):
    [summary] = archive.recent()
    overview = archive.show(summary.id)
    assert (summary.title, summary.model, summary.items) == ("Survey the pages.", "gpt-5", 41)
    assert overview.conversation == summary
    assert overview.folds[0].tokens_after < overview.folds[0].tokens_before
    assert overview.view.items
    assert not any(FACT in item.text for item in overview.view.items)
    assert archive.in_session("survey") == [summary.id]


def test_costs_are_those_of_the_reported_usage(provider, archive):
    [call], totals = archive.calls(archive.resolve()), archive.totals()
    assert (call.outcome, call.usage.prompt) == ("accepted", provider.requests()[0]["tokens"])
    assert 0 < call.cost < call.cost_without_pleat
    assert (totals.calls, totals.usage, totals.cost) == (1, call.usage, call.cost)
    assert archive.totals(since=datetime.now(timezone.utc) + timedelta(days=1)).calls == 0


def test_a_cost_report_splits_the_total(archive):
    report = archive.costs(by="model")
    [row], parts = report.rows, report.total.cost_parts
    assert (row.key, row.cost, report.total) == ("gpt-5", report.total.cost, archive.totals())
    assert parts.new_input + parts.output == pytest.approx(row.cost)
    with pytest.raises(InvalidInputError, match="week"):
        archive.costs(by="week")


def test_a_session_leads_to_its_status(archive, tmp_path):
    [group] = archive.recent_groups()
    status = archive.status(archive.of_session("survey"))
    assert (status.conversation, status.session, group.members) == (group.conversation.id, "survey", ())
    assert (status.folds, status.window, status.needs_pleat) == (1, WINDOW, True)
    assert (archive.of_session("other"), archive.of_folder(tmp_path)) == (None, None)


def test_an_ordered_pin_brings_an_item_back(engine, archive, first_page):
    assert archive.order_pin(first_page) == archive.resolve()
    archive.order_fold(archive.resolve())
    assert FACT in json.dumps(engine.prepare(history(21), session="survey", user="ann").body)
    archive.order_unpin(first_page)
    assert archive.show(archive.resolve()).pins == ()


def test_artifacts_are_listed_and_read(archive):
    handle = archive.store_artifact(archive.resolve(), "Tides turn at noon.", kind="memo", label="tides")
    [artifact] = archive.artifacts(archive.resolve())
    assert (artifact.handle, artifact.kind, artifact.label) == (handle, "memo", "tides")
    assert archive.read(handle) == "Tides turn at noon."


def test_what_is_old_is_forgotten():
    now = [datetime(2030, 1, 1, tzinfo=timezone.utc)]
    engine = Engine(clock=lambda: now[0])
    handle = engine.conversation("old", "chat").append("Hello").handle
    now[0] += timedelta(days=10)
    engine.conversation("new", "chat").append("Hello")
    assert engine.archive.forget_older_than(timedelta(days=7)) == ["old"]
    with pytest.raises(NotFoundError):
        engine.archive.read(handle)


def test_users_are_listed(engine):
    assert engine.archive.users() == ["ann"]
