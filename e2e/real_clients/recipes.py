"""The recipes for SDKs in docs/providers.md, each run as it stands there through `pleat serve`."""

import re
from pathlib import Path

from clients import WINDOW, SetUp
from model import Script, serving
from scenario import Scenario, check, windows_grown
from task import PARTS, Task

PAGE = Path(__file__).resolve().parents[2] / "docs/providers.md"
RECIPES = {
    "google-genai": "Google's SDK",
    "litellm": "LiteLLM",
    "pydantic-ai": "Pydantic AI",
    "vercel-ai": "Vercel AI SDK",
}
"""The heading of each."""
PYTHON_PACKAGES = ["google-genai==3.12.0", "litellm==1.115.1", "pydantic-ai-slim[openai]==2.84.0"]
NODE_PACKAGES = ["ai@6.0.347", "@ai-sdk/openai@3.0.141", "zod@4.6.7"]


class Recipe(Scenario):
    """A program whose model reads a long report with the tool `read_file`."""

    def __init__(self, name: str, cache: Path, home: Path, path: str) -> None:
        self.home, self.path, self.cache = home, path, cache
        pattern = rf"^### {RECIPES[name]}$.*?^```(python|js)\n(.*?)^```"
        self.language, self.code = re.findall(pattern, PAGE.read_text(), re.DOTALL | re.MULTILINE)[0]

    def play(self) -> None:
        work = self.home / "work"
        work.mkdir(parents=True)
        (work / "node_modules").symlink_to(self.cache / "clients/node_modules")
        python, node = [str(self.cache / "sdks/bin/python"), "-c"], ["node", "--input-type=module", "--eval"]
        with serving(self.path) as self.model:
            self.set_up = SetUp(
                start=[*(python if self.language == "python" else node), self.code],
                resume=[],
                shell=lambda _: {},
                variables={
                    "GEMINI_API_KEY": "dummy",
                    "OPENAI_API_KEY": "dummy",
                    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
                },
                pleat=["--window", str(WINDOW), "--upstream", self.model.url],
                through_serve=True,
            )
            Task(self.set_up, work)
            self.model.follow(self.script())
            turn = self.on_pleat("long", self.set_up.start)
        self.check_clean(turn)
        grown, calls = windows_grown(turn), len(turn.answered())
        check(grown >= 3 and calls > PARTS, f"the tool loop grew to {grown:.1f} windows in {calls} calls")
        check("The report is read." in turn.output, "the program prints the model's answer")

    @staticmethod
    def script() -> Script:
        yield {}
        for part in range(PARTS):
            yield {"calls": [{"name": "read_file", "arguments": {"path": f"part{part}.txt"}}]}
        yield {"text": "The report is read."}
