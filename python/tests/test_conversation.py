import json
from datetime import datetime, timedelta, timezone

import pytest
from anthropic import Anthropic
from openai import BadRequestError, OpenAI

from pleat_context import Engine, InvalidInputError
from support import FACT, NARRATIVE, WINDOW, page, talk


@pytest.fixture
def long(tmp_path):
    conversation = Engine(store=tmp_path / "pleat.db", window=30_000).conversation(
        "long", "chat", model="gpt-5"
    )
    conversation.extend(talk(20))
    return conversation


def text_of(conversation):
    return json.dumps(conversation.prepare().body)


@pytest.mark.parametrize("dialect", ["chat", "responses", "messages"])
def test_the_sdks_take_its_requests_and_it_takes_their_replies(provider, dialect):
    create, fields = {
        "chat": (OpenAI().chat.completions.create, {"model": "gpt-5"}),
        "responses": (OpenAI().responses.create, {"model": "gpt-5", "store": False}),
        "messages": (Anthropic().messages.create, {"model": "claude-test", "max_tokens": 500}),
    }[dialect]
    conversation = Engine(window=WINDOW).conversation("talk", dialect, **fields)
    provider.control("replies", [{"text": page(number)} for number in range(15)])
    folds = 0
    for number in range(15):
        conversation.append(f"Recite page {number}.")
        prepared = conversation.prepare()
        reply = create(**prepared.body)
        prepared.report_usage(reply)
        conversation.append_reply(reply)
        folds += prepared.report.fold is not None
    assert [item.role for item in conversation.items()] == ["user", "assistant"] * 15
    assert provider.control("counters")["breaks"] == folds > 0


def test_the_history_outlives_the_engine(long, tmp_path):
    reopened = Engine(store=tmp_path / "pleat.db").conversation("long", "chat")
    assert reopened.items() == long.items()
    assert [item.display for item in reopened.items()] == talk(20)
    assert datetime.now(timezone.utc) - reopened.items()[0].at < timedelta(hours=1)


def test_a_fold_can_be_undone(long):
    assert long.fold().fold.strategy == "ledger"
    assert FACT not in text_of(long)
    long.undo_fold()
    assert FACT in text_of(long)


def test_a_pinned_item_stays_in_view(long):
    long.pin(long.items()[1])
    assert long.fold().fold.items_after < 41
    assert FACT in text_of(long)


def test_a_fork_goes_its_own_way(long):
    fork = long.fork("other")
    assert fork.pop().display == {"role": "user", "content": "Go on."}
    fork.append("Stop.")
    assert fork.prepare().body == {"model": "gpt-5", "messages": [*talk(20)[:-1], fork.items()[-1].display]}
    fork.clear()
    assert (fork.id, fork.items(), fork.pop(), len(long.items())) == ("other", [], None, 41)


def test_redacted_text_is_gone_from_recall_too(long):
    handle = long.store_artifact(f"Remember that {FACT}.", label="ferry")
    assert long.redact("lighthouse")
    assert long.archive.read(handle) == f"Remember that {FACT}.".replace("lighthouse", "[redacted]")
    assert long.archive.search("lighthouse") == []


@pytest.mark.parametrize("items", [["Fine.", 5], ["Fine.", " "], "Fine.", {"role": "user"}])
def test_a_bad_item_appends_none(long, items):
    with pytest.raises(InvalidInputError):
        long.extend(items)
    assert len(long.items()) == 41


def test_an_invoked_skill_is_sent_and_stays_through_a_fold(tmp_path):
    (tmp_path / "release").mkdir()
    (tmp_path / "release/SKILL.md").write_text("---\ndescription: Cuts a release\n---\nTag, then publish.")
    conversation = Engine(window=30_000, skills=tmp_path).conversation("work", "chat", model="gpt-5")
    item = conversation.append("Please $release version 2")
    assert item.display["content"] == "Please $release version 2"
    assert "Tag, then publish." in json.dumps(item.sent)
    conversation.extend(talk(20)[1:])
    assert conversation.fold().fold is not None
    assert "Tag, then publish." in text_of(conversation)


@pytest.mark.anyio
async def test_it_works_under_asyncio():
    prompts = []

    async def summarize(prompt):
        prompts.append(prompt)
        return NARRATIVE

    conversation = Engine(window=30_000, summarizer=summarize).conversation("talk", "chat", model="gpt-5")
    await conversation.aextend(talk(20)[:-1])
    await conversation.aappend("Go on.")
    await conversation.afold(focus="the ferry's times")
    assert "the ferry's times" in prompts[0]
    assert NARRATIVE in json.dumps((await conversation.aprepare()).body)


def test_replacing_the_history_keeps_the_handles_of_what_stays(long):
    before = long.items()
    long.replace([*talk(20)[:4], "Start over."])
    after = long.items()
    assert after[:4] == before[:4]
    assert [item.display for item in after[4:]] == [{"role": "user", "content": "Start over."}]


def test_rewrites_strip_media_replace_and_merge():
    conversation = Engine().conversation("photos", "chat", model="gpt-5")
    image = {"type": "image_url", "image_url": {"url": "https://example.com/passport.png"}}
    photo, more = conversation.extend(
        [{"role": "user", "content": [{"type": "text", "text": "Look."}, image]}, "It is mine."]
    )
    assert [conversation.strip_media(photo), conversation.strip_media(photo)] == [True, False]
    assert conversation.replace_item(more, "It is hers.")
    assert conversation.merge_with_next(photo.handle)
    [message] = map(json.dumps, conversation.prepare().body["messages"])
    assert [text in message for text in ("Look.", "hers", "mine", "passport")] == [True, True, False, False]


def test_a_preview_is_the_fold_and_stores_nothing(long):
    first_kept = long.items()[30]
    preview = long.preview_fold(up_to=first_kept)
    assert long.prepare().body["messages"] == talk(20)
    long.fold(up_to=first_kept)
    assert long.prepare().body == preview.body
    checkpoint, *kept = preview.body["messages"]
    assert "Recite page 15." in checkpoint["content"]
    assert kept == talk(20)[31:]


def test_a_fold_can_go_on_in_a_child(long, tmp_path):
    long.fold_into_child()
    long.fold()
    assert (long.parent(), long.continued_in()) == ("long", None)
    assert (
        Engine(store=tmp_path / "pleat.db").conversation("long", "chat").continued_in() == long.id != "long"
    )


def test_a_closing_instruction_is_sent_and_not_stored(long):
    assert "Sum up." in json.dumps(long.prepare_closing("Sum up.").body["messages"][-1])
    assert "Sum up." not in text_of(long)


def test_a_call_recovers_from_an_overflow(provider, long):
    call, client = long.call(), OpenAI()
    with pytest.raises(BadRequestError) as refusal:
        client.chat.completions.create(**call.prepare().body)
    assert call.refused(refusal.value)
    call.accepted(client.chat.completions.create(**call.prepare().body))
    assert [request["outcome"] for request in provider.requests()] == ["overflowed", "answered"]
