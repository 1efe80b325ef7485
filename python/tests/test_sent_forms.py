"""An item's sent form is what the model gets, and its display form what the person wrote."""

import json

import pytest
from anthropic import Anthropic
from openai import OpenAI

from pleat_context import Engine, InvalidInputError, NewItem
from support import WINDOW, page

TYPED = "Where is my order?"
SENT = f"<account>  Nº 7731-ß, gold  </account>\n{TYPED}"
READ_PAGE = {"name": "read_page", "arguments": {"number": 1}}


class Chat:
    """A conversation whose requests go to the fake provider."""

    def __init__(self, provider, store, dialect):
        self.provider, self.store, self.dialect = provider, store, dialect
        self.create, self.fields = {
            "chat": (OpenAI().chat.completions.create, {"model": "gpt-5"}),
            "responses": (OpenAI().responses.create, {"model": "gpt-5", "store": False}),
            "messages": (Anthropic().messages.create, {"model": "claude-test", "max_tokens": 500}),
        }[dialect]
        self.restart()

    def restart(self):
        engine = Engine(store=self.store, window=4 * WINDOW)
        self.conversation = engine.conversation("order", self.dialect, **self.fields)

    def send(self, **reply):
        """Returns the content of each item that the provider received."""
        self.provider.control("replies", [reply or {"text": "Done."}])
        self.conversation.append_reply(self.create(**self.conversation.prepare().body))
        body = json.loads(self.provider.requests()[-1]["body"])
        contents = [item.get("content") for item in body.get("messages") or body["input"]]
        # A cache mark needs a block to stand on.
        is_marked = [
            isinstance(each, list) and len(each) == 1 and "cache_control" in each[0] for each in contents
        ]
        return [
            each[0].get("text") if marked else each for each, marked in zip(contents, is_marked, strict=True)
        ]

    def answer_the_call(self, text):
        call = self.conversation.items()[-1].display
        if self.dialect == "chat":
            result = {"role": "tool", "tool_call_id": call["tool_calls"][0]["id"], "content": text}
        elif self.dialect == "responses":
            result = {"type": "function_call_output", "call_id": call["call_id"], "output": text}
        else:
            block = {"type": "tool_result", "tool_use_id": call["content"][-1]["id"], "content": text}
            result = {"role": "user", "content": [block]}
        self.conversation.append(result)


@pytest.mark.parametrize("dialect", ["chat", "responses", "messages"])
def test_a_sent_form_is_replayed_exactly_until_it_is_redacted(serve, tmp_path, dialect):
    provider = serve("--window", str(4 * WINDOW))
    chat = Chat(provider, tmp_path / "pleat.db", dialect)
    for number in range(12):
        chat.conversation.append(f"Recite page {number}.")
        chat.send(text=page(number))

    assert (
        chat.conversation.append(TYPED, sent_as={"role": "user", "content": SENT}).display["content"] == TYPED
    )
    assert chat.send(calls=[READ_PAGE])[24] == SENT
    chat.answer_the_call("It has left the depot.")
    assert chat.send()[24] == SENT, "within a turn"
    chat.conversation.append("Thank you.")
    assert chat.send()[24] == SENT, "across turns"
    chat.restart()
    chat.conversation.append("Is it insured?")
    assert chat.send()[24] == SENT, "after a restart"
    assert provider.control("counters")["breaks"] == 0

    chat.conversation.append("By whom?")
    assert chat.conversation.fold(up_to=chat.conversation.items()[22]).fold is not None
    folded = chat.send()
    assert SENT in folded, "after a fold"
    assert len(folded) < 20

    assert chat.conversation.redact("7731-ß")
    chat.restart()
    chat.conversation.append("Goodbye.")
    assert "7731" not in json.dumps(chat.send())
    assert chat.conversation.archive.search("7731") == []
    assert provider.control("counters")["refusals"] == []


@pytest.fixture
def conversation():
    return Engine(providers=[lambda _: "From a provider."]).conversation("order", "chat", model="gpt-5")


def last_sent(conversation):
    return json.dumps(conversation.prepare().body["messages"][-1], ensure_ascii=False)


def test_a_string_stands_for_the_users_message_in_both_forms(conversation):
    item = conversation.append(TYPED, sent_as=SENT)
    assert (item.display, item.sent) == (
        {"role": "user", "content": TYPED},
        {"role": "user", "content": SENT},
    )


def test_a_note_is_sent_with_the_providers_context(conversation):
    assert conversation.append(TYPED, note="Came by SMS.").display["content"] == TYPED
    assert "Came by SMS." in last_sent(conversation)
    assert "From a provider." in last_sent(conversation)


def test_a_sent_form_can_follow_once_and_only_for_the_item_that_was_seen(conversation):
    item = conversation.append(TYPED, sent_elsewhere=True)
    assert item.sent is None
    assert conversation.attach_sent(item, SENT)
    assert not conversation.attach_sent(item, "Another.")
    assert "7731" in last_sent(conversation)

    [popped] = conversation.extend([NewItem("Cancel it.", sent_elsewhere=True)])
    conversation.pop()
    rewritten = conversation.append("Cancel order 12.", sent_elsewhere=True)
    conversation.redact("12")
    assert not conversation.attach_sent(popped, SENT)
    assert not conversation.attach_sent(rewritten, SENT)
    assert conversation.items()[-1].sent is None


@pytest.mark.parametrize(
    "options",
    [{"sent_as": SENT, "note": "Both."}, {"sent_as": {"role": "assistant", "content": "Hi"}}, {"note": 5}],
)
def test_a_wrong_sent_form_appends_nothing(conversation, options):
    with pytest.raises(InvalidInputError):
        conversation.append(TYPED, **options)
    assert conversation.items() == []
