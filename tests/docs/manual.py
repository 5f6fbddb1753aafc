"""The README and the pages under docs/, as their links, code spans and examples."""

import re
import shlex
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

import tree_sitter
import tree_sitter_bash
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in (ROOT / "docs").glob("*.md"))]

# They install, measure or serve for ever. Wherever they stand, they are only checked.
NEVER_RUN = re.compile(
    r"(make|pip|pipx|uv|docker|source|git clone|cd|wishub (serve|demo|worker)"
    r"|(\.venv/bin/)?python3? (-m )?(benchmarks|venv))\b"
)

_MARK = re.compile(r"<!-- (not run|partly run): (\S.*) -->")
_BASH = tree_sitter.Parser(tree_sitter.Language(tree_sitter_bash.language()))


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str
    text: str
    # From the comment above it: "not run", "partly run" or none.
    mark: str

    def __str__(self):
        return f"{self.page}:{self.line}"

    @property
    def is_shell(self):
        return self.language in ("sh", "console")

    @property
    def script(self):
        if self.language == "console":
            return "".join(line[2:] for line in self.text.splitlines(True) if line[:2] == "$ ")
        return self.text

    @property
    def statements(self):
        """Of a shell block, each with whether it may be run."""
        nodes = [node for node in parse_shell(self.script).named_children if node.type != "comment"]
        return [
            (node.text.decode(), not any(NEVER_RUN.match(" ".join(w)) for w in commands_in(node)))
            for node in nodes
        ]

    @property
    def is_to_run(self):
        return self.mark != "not run" and (
            not self.is_shell or any(may_run for _, may_run in self.statements)
        )


@cache
def _tokens(page):
    return MarkdownIt().enable("table").parse((ROOT / page).read_text(encoding="utf-8"))


def blocks(page):
    tokens, found = _tokens(page), []
    for before, token in pairwise([None, *tokens]):
        if token.type in ("fence", "code_block"):
            mark = before and before.type == "html_block" and _MARK.match(before.content)
            line, language = token.map[0] + 1, token.info.strip()
            found.append(Block(page, line, language, token.content, mark[1] if mark else ""))
    return found


def passages(page):
    """The code spans of each paragraph and table cell."""
    inlines = (token for token in _tokens(page) if token.type == "inline")
    return [[c.content for c in token.children if c.type == "code_inline"] for token in inlines]


def spans(page):
    return [span for passage in passages(page) for span in passage]


def links(page):
    children = (child for token in _tokens(page) for child in token.children or ())
    found = (child.attrs.get("href") or child.attrs.get("src") for child in children)
    return [link for link in found if link]


def anchors(page):
    """As GitHub makes them."""
    tokens, found = _tokens(page), []
    for token, title in pairwise(tokens):
        if token.type == "heading_open":
            text = "".join(child.content for child in title.children)
            found.append(re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-"))
    return {
        f"{name}-{earlier}" if (earlier := found[:index].count(name)) else name
        for index, name in enumerate(found)
    }


def parse_shell(script):
    return _BASH.parse(script.encode()).root_node


def nodes_in(node, kind):
    if node.type == kind:
        yield node
    for child in node.named_children:
        yield from nodes_in(child, kind)


def word(node):
    text = node.text.decode()
    return text if "$(" in text else "".join(shlex.split(text))


def commands_in(node):
    """The words of each command, with variables left as they are written."""
    return [
        [word(command.child_by_field_name("name"))]
        + [word(argument) for argument in command.children_by_field_name("argument")]
        for command in nodes_in(node, "command")
    ]
