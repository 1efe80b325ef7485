"""Rewrite pleat's snapshot of model limits and prices from the installed LiteLLM and genai-prices.

Where the two disagree on a price, LiteLLM's is taken and both are printed.
docs/models.md says how to run it.
"""

import argparse
import json
import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, time
from decimal import Decimal
from importlib.metadata import distribution, version
from pathlib import Path
from typing import Any

from genai_prices.data import providers
from genai_prices.types import (
    ClauseEquals,
    ClauseOr,
    MatchLogic,
    ModelInfo,
    ModelPrice,
    TieredPrices,
)

MODELS = Path(__file__).resolve().parent.parent / "crates/pleat-core/src/models"
COLUMNS = (
    "name window max_output input output cache_read cache_write"
    " long_above long_input_factor long_output_factor"
)

# A provider in genai-prices, the names to take from it, and their prefixes in LiteLLM.
SOURCES = [
    ("anthropic", r"claude-[3-9a-u]", [""]),
    ("openai", r"gpt-|o\d|codex|chatgpt", ["", "chatgpt/"]),
    ("google", r"gemini-([1-9]|[a-z-]+-latest)", ["gemini/", "", "vertex_ai/"]),
    ("deepseek", r"deepseek", ["deepseek/"]),
    ("x-ai", r"grok", ["xai/"]),
    ("mistral", r"\w+stral", ["mistral/"]),
    ("moonshotai", r"kimi|moonshot", ["moonshot/"]),
    ("zai", r"glm", ["zai/"]),
    ("minimax", r"minimax", ["minimax/"]),
    ("openrouter", r"meta-llama/|qwen/", ["openrouter/"]),
]
NOT_FOR_CHAT = re.compile(r"audio|banana|embed|guard|image|live|ocr|realtime|transcribe|tts|voice|vision")
# A tag, a fine-tune or a parameter count: pleat leaves such a name to its server.
NOT_LOOKED_UP = re.compile(r":|\.ft-|\db\b")
DATED = re.compile(r"-20\d\d-?\d\d-?\d\d$")

# Both sources sometimes give GPT-5's whole window, of which 128,000 tokens are kept for output.
OPENAI_INPUT_LIMITS = {400_000: 272_000, 1_050_000: 922_000}
OPENAI_CHAT_WINDOW = 128_000
# Some prices fall at night. This is a full-price hour.
PEAK_HOUR = time(8, tzinfo=UTC)

Price = Decimal | TieredPrices | None
Cell = str | int | Decimal | None
Listing = dict[str, Any]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--date", type=date.fromisoformat, help="the day whose prices apply (default: today)")
    day = parser.parse_args().date or datetime.now(UTC).date()

    sources = f"LiteLLM {version('litellm')} and genai-prices {version('genai-prices')}"
    lines = [
        f"# Prices on {day}, from {sources} (see NOTICE). Made by scripts/update_models.py.",
        f"# {COLUMNS}",
    ]
    lines += [" ".join(map(show, row)) for row in rows(datetime.combine(day, PEAK_HOUR))]
    (MODELS / "snapshot.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")
    (MODELS / "NOTICE").write_text(notice(), encoding="utf-8")


def rows(when: datetime) -> Iterator[list[Cell]]:
    listings = litellm_listings()
    by_id = {provider.id: provider for provider in providers}
    for provider, wanted, prefixes in SOURCES:
        models = {name: model for model in by_id[provider].models for name in names(model)}
        # A router's whole catalogue would double the table.
        listed = [] if provider == "openrouter" else list(listed_names(listings, prefixes))
        for name in distinct([*models, *listed], wanted):
            model = models.get(name)
            spellings = (name, model and model.id.lower(), f"{name}-latest")
            keys = [prefix + spelling for spelling in spellings if spelling for prefix in prefixes]
            listing = next((listings[key] for key in keys if key in listings), {})
            window = listing.get("max_input_tokens") or (model and model.context_window)
            if provider == "openai":
                window = OPENAI_CHAT_WINDOW if "-chat" in name else OPENAI_INPUT_LIMITS.get(window, window)
            cells = reconciled(
                name, litellm_cells(listing), genai_cells(model.get_prices(when)) if model else []
            )
            if len(cells) > 4 and window and cells[4] >= window:
                del cells[4:]
            if cells or (listing and window):
                yield [name, window, listing.get("max_output_tokens"), *cells]


def litellm_listings() -> dict[str, Listing]:
    # The file is read directly, since importing litellm is slow and reaches for the network.
    path = distribution("litellm").locate_file("litellm/model_prices_and_context_window_backup.json")
    table = json.loads(path.read_text(encoding="utf-8"))
    modes = ("chat", "completion", "responses")
    return {name.lower(): facts for name, facts in table.items() if facts.get("mode") in modes}


def listed_names(listings: dict[str, Listing], prefixes: list[str]) -> Iterator[str]:
    for prefix in prefixes:
        found = (key.removeprefix(prefix) for key in sorted(listings) if key.startswith(prefix))
        yield from (name for name in found if not DATED.search(name) and not set(name) & set("/@"))


def names(model: ModelInfo) -> list[str]:
    return [model.id.lower(), *(alias.lower() for alias in aliases(model.match) if not DATED.search(alias))]


def distinct(found: list[str], wanted: str) -> list[str]:
    """The wanted names, less the spellings that pleat's own matching covers."""
    spellings: dict[str, str] = {}
    for name in found:
        spellings.setdefault(name.removesuffix("-latest").replace(".", "-"), name)
    return [
        name
        for name in spellings.values()
        if re.match(wanted, name) and not NOT_FOR_CHAT.search(name) and not NOT_LOOKED_UP.search(name)
    ]


def aliases(clause: MatchLogic) -> Iterator[str]:
    if isinstance(clause, ClauseEquals):
        yield clause.equals
    elif isinstance(clause, ClauseOr):
        for alternative in clause.or_:
            yield from aliases(alternative)


def reconciled(name: str, litellm: list[Decimal], genai: list[Decimal]) -> list[Decimal]:
    """LiteLLM's prices. If the two agree on input and output, genai-prices fills LiteLLM's gaps."""
    if litellm and litellm[:2] == genai[:2]:
        cache = [own or other for own, other in zip(litellm[2:4], genai[2:4], strict=True)]
        litellm = [*litellm[:2], *cache, *(litellm[4:] or genai[4:])]
    if litellm and genai and any(other and own != other for own, other in zip(litellm, genai, strict=False)):
        print(f"{name}: {' '.join(map(show, litellm))}, where genai-prices has {' '.join(map(show, genai))}")
    cells = litellm or genai
    return [cell or cells[0] for cell in cells]


def litellm_cells(listing: Listing) -> list[Decimal]:
    """The price columns, with zero for a cache price that is not given; none for a model with no price."""

    def price(field: str) -> Decimal:
        return round(Decimal(str(listing.get(field) or 0)) * 1_000_000, 6)

    fresh, output = price("input_cost_per_token"), price("output_cost_per_token")
    if not (fresh and output):
        return []
    cells = [fresh, output, price("cache_read_input_token_cost"), price("cache_creation_input_token_cost")]
    tiers = (re.fullmatch(r"input_cost_per_token_above_(\d+)k_tokens", field) for field in listing)
    if above := min((int(tier[1]) for tier in tiers if tier), default=0):
        dearer = [price(f"{side}_cost_per_token_above_{above}k_tokens") for side in ("input", "output")]
        cells += [
            Decimal(above * 1_000),
            round(dearer[0] / fresh, 3),
            round((dearer[1] or output) / output, 3),
        ]
    return cells


def genai_cells(prices: ModelPrice) -> list[Decimal]:
    """The same columns as `litellm_cells`."""
    given = (prices.input_mtok, prices.output_mtok, prices.cache_read_mtok, prices.cache_write_mtok)
    cells = [base(price) or Decimal(0) for price in given]
    if isinstance(prices.input_mtok, TieredPrices):
        cells += [
            Decimal(prices.input_mtok.tiers[0].start),
            factor(prices.input_mtok),
            factor(prices.output_mtok),
        ]
    return cells if all(cells[:2]) else []


def base(price: Price) -> Decimal | None:
    return price.base if isinstance(price, TieredPrices) else price


def factor(price: Price) -> Decimal:
    return round(price.tiers[0].price / price.base, 3) if isinstance(price, TieredPrices) else Decimal(1)


def show(cell: Cell) -> str:
    if isinstance(cell, Decimal):
        return f"{cell.normalize():f}"
    return "-" if cell is None else str(cell)


def notice() -> str:
    parts = [
        "snapshot.txt and supplement.txt hold data from these projects, under the licences that follow.\n"
    ]
    for package in ("genai-prices", "litellm"):
        licence = distribution(package).read_text("licenses/LICENSE")
        if licence is None:
            raise SystemExit(f"{package} ships no licenses/LICENSE: check its terms before using its data")
        parts.append(f"== {package} ==\n\n{licence.strip()}\n")
    return "\n".join(parts)


if __name__ == "__main__":
    main()
