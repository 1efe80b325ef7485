"""The agent's task: read a long report, then recall a phrase from its beginning."""

import json
import random
import re
from pathlib import Path

from clients import Json, SetUp
from model import Script, newest

PARTS = 52
SOURCE = """the river keeps its level through winter while farmers mend fences and count sheep near old stone
bridges where traders once sold salt wool barley candles and iron to anyone who came down from those hills"""
WORDS = SOURCE.split()
CUE = "ferryman whispered"
HANDLE = r"pleat:[a-z0-9]{14}"
WAY_TO_READ = re.compile(r" or (\S+)\(handle\)|call (\S+) with handle pleat:|`(pleat read) ")


class Task:
    def __init__(self, set_up: SetUp, folder: Path) -> None:
        self.set_up = set_up
        self.phrase = " ".join(random.choices(WORDS, k=12))
        self.recall_tool: str | None = None
        self.was_out_of_view = False
        self.came_back = False
        for part in range(PARTS):
            lines = [" ".join(random.choices(WORDS, k=24)) for _ in range(140)]
            lines[70] = self.middle_of(part)
            if part == 1:
                # Apart from its cue, so that the search's excerpt does not give it away.
                lines[40], lines[46] = f"and then the {CUE} what stands six lines below", self.phrase
            (folder / f"part{part}.txt").write_text("\n".join(lines) + "\n")

    @staticmethod
    def middle_of(part: int) -> str:
        return f"here lies the middle of part {part} of the report"

    @classmethod
    def is_whole_in(cls, text: str) -> bool:
        return all(cls.middle_of(part) in text for part in range(PARTS))

    def script(self) -> Script:
        """The model knows the recall tools only by what a checkpoint or a stub calls them."""
        request = yield {}
        for part in range(PARTS):
            request = yield {"calls": [self.set_up.shell(f"cat part{part}.txt")]}

        shown = json.dumps(request)
        way, handle = WAY_TO_READ.search(shown), re.search(HANDLE, shown)
        if not (way and handle):
            return
        self.recall_tool = read = next(filter(None, way.groups()))
        search = read.removesuffix("read") + "search"

        request = yield {"calls": [self.call(search, query=CUE, handle=handle[0])]}
        hit = re.search(f"({HANDLE})(?:(?!pleat:).)*?{CUE} what stands", newest(request))
        if not hit:
            return
        self.was_out_of_view = self.phrase not in json.dumps(request)

        request = yield {"calls": [self.call(read, handle=hit[1])]}
        self.came_back = self.phrase in newest(request)
        yield {"text": "The report is read."}

    def call(self, name: str, **arguments: str) -> Json:
        """A call to a command, a function of a script, a tool in a namespace, or a plain tool."""
        if " " in name:
            return self.set_up.shell(f"{name} '{arguments.get('query') or arguments['handle']}'")
        if name.startswith("tools."):
            return {"name": "exec", "input": f"text(await {name}({json.dumps(arguments)}))"}
        namespace, _, tool = name.rpartition(".")
        return {"name": tool, "arguments": arguments, "namespace": namespace or None}
