"""Markdown as HTML that runs nothing and loads nothing."""

import posixpath
from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import unquote

import nh3
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.token import Token

from apps.dashboard.templatetags.hub import visible

_LONGEST = 500_000


def _text(renderer: Any, tokens: Sequence[Token], at: int, *_: Any) -> str:
    return visible(tokens[at].content)


def _code(renderer: Any, tokens: Sequence[Token], at: int, *_: Any) -> str:
    tag = "code" if tokens[at].type == "code_inline" else "pre"
    return format_html("<{}>{}</{}>", tag, visible(tokens[at].content), tag)


def _image(renderer: Any, tokens: Sequence[Token], at: int, *_: Any) -> str:
    """Loading it would tell its host who is reading."""
    source = tokens[at].attrGet("src")
    return format_html('<a href="{}">{}</a>', source, visible(tokens[at].content or source))


# With HTML off, a comment that only a model would read is shown to people too.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
for _name, _rule in ("text", _text), ("image", _image):
    _PARSER.add_render_rule(_name, _rule)
for _name in "code_inline", "code_block", "fence":
    _PARSER.add_render_rule(_name, _code)


def render(text: str, file_url: Callable[[str], str | None]) -> SafeString:
    """`file_url` gives the address of a relative link, or None if it leads nowhere."""
    if len(text) > _LONGEST:
        return format_html("<pre>{}</pre>", visible(text))

    def link(tag: str, attribute: str, value: str) -> str | None:
        if attribute != "href" or value.startswith(("https://", "http://", "mailto:")):
            return value
        return file_url(posixpath.normpath(unquote(value.partition("#")[0])))

    html = nh3.clean(
        _PARSER.render(text),
        tags=nh3.ALLOWED_TAGS - {"img"},
        attributes={"a": {"href"}, "ol": {"start"}},
        allowed_classes={"mark": {"char"}},
        attribute_filter=link,
        link_rel="noopener noreferrer nofollow",
    )
    return mark_safe(html)
