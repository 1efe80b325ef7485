"""Runs examples/support_agent.py against the strict fake provider."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from pleat_context import Engine
from support import NARRATIVE, WINDOW, outcome, start

EXAMPLE = Path(__file__).parents[2] / "examples/support_agent.py"


def next_reply(messages):
    """What a model would do: look up, refund and confirm, and search for what it no longer sees."""
    last = messages[-1]["content"]
    if "Write the narrative" in json.dumps(last):
        return {"text": NARRATIVE, "kind": "summary"}
    if messages[-1]["role"] == "user":
        order = int(re.findall(r"[Oo]rder (\d+)", json.dumps(last))[-1])
        if "Which depot" in json.dumps(last):
            return {
                "calls": [{"name": "pleat_search", "arguments": {"query": f"Day 17: parcel P{order * 7}"}}]
            }
        return {"calls": [{"name": "get_order", "arguments": {"order": order}}]}
    call = messages[-2]["tool_calls"][0]["function"]
    if call["name"] == "get_order":
        return {"calls": [{"name": "refund_order", "arguments": json.loads(call["arguments"])}]}
    if call["name"] == "refund_order":
        return {"text": "That is done."}
    return {"text": re.search(r"Day 17: parcel P\d+ was scanned at depot \d+", last)[0]}


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["content-length"])))
        reply = json.dumps(next_reply(asked["body"]["messages"])).encode()
        self.send_response(200)
        self.send_header("content-length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_):
        pass


@pytest.fixture
def provider(serve):
    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as model:
        threading.Thread(target=model.serve_forever, daemon=True).start()
        yield serve("--brain", f"http://127.0.0.1:{model.server_port}/")
        model.shutdown()


def test_two_customers_are_served_through_three_windows(provider, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code, output, errors = outcome(start(EXAMPLE))
    assert (code, errors) == (0, "")
    assert output.splitlines() == [
        "customer-1: Day 17: parcel P7000 was scanned at depot 18",
        "customer-2: Day 17: parcel P14000 was scanned at depot 19",
    ]
    counters = provider.control("counters")
    assert (counters["refusals"], counters["overflows"]) == ([], 0)

    for user, card, first, other in [("customer-1", "4242", 1000, "20"), ("customer-2", "1881", 2000, "10")]:
        own = [request["body"] for request in provider.requests() if f"ending {card}" in request["body"]]
        assert len(own) == counters["agent_requests"] / 2
        assert not any(re.search(rf"Order {other}\d\d", body) for body in own)
        assert f"Day 17: parcel P{first * 7} " not in own[-2]
        assert all(f"R-{order}" in own[-2] for order in range(first + 30, first + 45))

        archive = Engine(store="support.db").for_user(user).archive
        assert archive.calls(archive.resolve())[-1].tokens_without_pleat > 3 * WINDOW
