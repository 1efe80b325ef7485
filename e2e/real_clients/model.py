"""The fake provider, with a scripted model behind it."""

import json
import re
import subprocess
import threading
import urllib.request
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from clients import WINDOW, Json

Script = Generator[Json, Json, None]
"""Yields each reply, and is sent the agent's next request."""

PLEATS_PROMPT = "about to be folded out of view"
TITLE_PROMPT = re.compile("generate a title", re.IGNORECASE)
COMPACTION_PROMPT = re.compile("compaction_trigger|CHECKPOINT COMPACTION|create a detailed summary")
LOOP_CHECK = "unproductive_state_confidence"
"""Gemini CLI asks for this number, to learn whether its agent is stuck."""


class Model:
    """Answers an agent by its script, and all other requests by their kind."""

    def __init__(self) -> None:
        self.url = ""
        self.compactions = 0
        """How often a client asked for a summary of its own."""
        self.script: Script | None = None

    def follow(self, script: Script) -> None:
        next(script)
        self.script = script

    def ask(self, route: str) -> Any:
        with urllib.request.urlopen(f"{self.url}/_fake/{route}") as answer:
            return json.load(answer)

    def reply(self, body: Json) -> Json:
        last = newest(body)
        has_tools = bool(body.get("tools")) or any(
            item.get("type") == "additional_tools" for item in history(body)
        )
        if PLEATS_PROMPT in last:
            return {"kind": "summary", "text": NARRATIVE}
        if not has_tools and TITLE_PROMPT.search(json.dumps(body)):
            return {"kind": "side", "text": "Reading the parts"}
        # On Bedrock, Claude Code asks each model for one token, to learn which it may use.
        if body.get("max_tokens") == 1:
            return {"kind": "side", "text": "."}
        if LOOP_CHECK in json.dumps(body.get("generationConfig")):
            return {"kind": "side", "text": json.dumps({LOOP_CHECK: 0})}
        if not has_tools or COMPACTION_PROMPT.search(last):
            self.compactions += 1
            return {"kind": "side", "text": f"<summary>{NARRATIVE}</summary>"}
        try:
            return self.script.send(body) if self.script else {"text": "OK."}
        except StopIteration:
            return {"text": "OK."}


NARRATIVE = (
    "## Intent\nThe user wants every part of the report read in order.\n\n"
    "## Progress\nThe earlier parts are read, and none showed a fault.\n\n## Next step\nRead the next part."
)


def history(body: Json) -> list[Json]:
    return body.get("messages") or body.get("contents") or body["input"]


def newest(body: Json, items: int = 2) -> str:
    """The end of a request. A client may put a reminder after the last result."""
    return json.dumps(history(body)[-items:])


@contextmanager
def serving(path: str, *, thinks: bool = False) -> Iterator[Model]:
    model = Model()

    class Brain(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            question = json.loads(self.rfile.read(int(self.headers["content-length"])))
            thinking = {"thinking": "One step at a time."} if thinks else {}
            answer = json.dumps(thinking | model.reply(question["body"])).encode()
            self.send_response(200)
            self.end_headers()
            self.wfile.write(answer)

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Brain) as brain:
        threading.Thread(target=brain.serve_forever, daemon=True).start()
        command = [
            "fake-provider",
            "--window",
            str(WINDOW),
            "--brain",
            f"http://127.0.0.1:{brain.server_port}/",
            *(["--enforce", "bound-thinking"] if thinks else []),
        ]
        with subprocess.Popen(command, env={"PATH": path}, stdout=subprocess.PIPE, text=True) as provider:
            try:
                model.url = provider.stdout.readline().strip()
                yield model
            finally:
                provider.kill()
                brain.shutdown()
