#!/usr/bin/env python3
"""Lists the public Rust interface, or checks that it still holds all of a release's list.

    scripts/public_interface.py target/doc/pleat_context > crates/pleat-context/released-interface.txt
    scripts/public_interface.py target/doc/pleat_context --holds crates/pleat-context/released-interface.txt

It reads rustdoc's HTML, because only that has the items which pleat-context re-exports from other crates.
Each line is a fact that a user's program may rely on. So a compatible change only adds lines, and a break
removes one: what users may list exhaustively, such as the methods that a trait requires, stands on a single
line.
"""

import argparse
import html
import re
import sys
from collections.abc import Iterator
from pathlib import Path

DECLARATION = re.compile(r'<pre class="rust item-decl">(.*?)</pre>', re.S)
MEMBER = re.compile(
    r'<section id="(\w+)\.(\w+)[^"]*" class="\w+">.*?<h4 class="code-header">(.*?)</h4>', re.S
)
IMPL = re.compile(r'<h3 class="code-header">(impl.*?)</h3>', re.S)
# Of the traits that the compiler implements, only Send and Sync are promised.
UNPROMISED = re.compile(r" (!\w+|Freeze|StructuralPartialEq|\w*Unpin|\w*UnwindSafe) for ")
MAY_GROW = re.compile(r"^#\[non_exhaustive\] ?|/\* private fields \*/")


def plain(markup: str) -> str:
    """Code on one line, however rustdoc wrapped it."""
    text = re.sub(r"<summary.*?</summary>|<[^>]*>", "", re.sub(r"</?div[^>]*>", " ", markup))
    text = " ".join(html.unescape(text).replace("ⓘ", "").split())
    return re.sub(r",? \)", ")", text.replace("( ", "(").replace(", }", " }")).rstrip(",;")


def signature(code: str) -> str:
    """A function without the names of its parameters, which no caller sees."""
    return re.sub(r"(\(|, )[a-z_]\w*: ", r"\1", code)


def members(body: str) -> Iterator[str]:
    """The fields or variants in `body`."""
    depth = start = 0
    for at, character in enumerate(body.replace("->", "--") + ","):
        depth += (character in "<([{") - (character in ">)]}")
        if character == "," and depth == 0:
            yield body[start:at].strip()
            start = at + 1


def shape(declaration: str) -> Iterator[str]:
    """A type or variant whole, or member by member if it may gain more."""
    if not MAY_GROW.search(declaration):
        yield declaration
        return
    head, _, body = MAY_GROW.sub("", declaration).partition("{")
    head = head.strip().removesuffix("()")
    yield head
    for member in filter(None, members(body.removesuffix("}"))):
        yield from (f"{head} {{ {line}, .. }}" for line in shape(member))


def facts(kind: str, page: str) -> Iterator[str]:
    """What the page of one item promises."""
    page = page.partition('id="blanket-implementations"')[0]
    declaration = plain(DECLARATION.findall(page)[0])
    found = MEMBER.findall(page)
    if kind == "trait":
        required = sorted(name for role, name, _ in found if role == "tymethod")
        yield f"{declaration.partition(' {')[0]} requires {', '.join(required)}"
    else:
        yield from shape(signature(declaration) if kind == "fn" else declaration)
    yield from (signature(plain(code)) for role, _, code in found if role != "variant")
    yield from (
        code for code in map(plain, IMPL.findall(page)) if " for " in code and not UNPROMISED.search(code)
    )


def interface(docs: Path) -> set[str]:
    lines: set[str] = set()
    for file in docs.rglob("*.*.html"):
        page = file.read_text(encoding="utf-8")
        kind, name = file.stem.split(".")
        path = "::".join([*file.parent.relative_to(docs).parts, name])
        # The page of a private path only redirects to the public one.
        if DECLARATION.search(page):
            lines.update(f"{path}: " + re.sub(r"\bSelf\b", name, fact) for fact in facts(kind, page))
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("docs", type=Path, help="rustdoc's folder for pleat_context")
    parser.add_argument(
        "--holds", type=Path, metavar="LIST", help="fail if a line of this list no longer holds"
    )
    arguments = parser.parse_args()
    current = interface(arguments.docs)
    if not current:
        sys.exit(f"{arguments.docs} documents no item: run `cargo doc --workspace --no-deps` first")
    if arguments.holds is None:
        print(*sorted(current), sep="\n")
    elif broken := sorted(set(arguments.holds.read_text(encoding="utf-8").splitlines()) - current):
        sys.exit("\n  ".join(["The release offered these, and they no longer hold:", *broken]))


if __name__ == "__main__":
    main()
