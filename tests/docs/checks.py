"""What can be known of an example without running it."""

import ast
import csv
import importlib
import importlib.util
import io
import json
import re
import subprocess
import tomllib
from functools import cache
from pathlib import Path
from unittest import mock

import click
import yaml
from django.conf import settings

from apps.gateway.rpc import contract
from tests.docs import manual
from tests.docs.manual import ROOT
from wishub import cli


def block(example):
    checks = {
        "sh": _shell,
        "console": _shell,
        "python": _python,
        "js": _javascript,
        "json": json.loads,
        "yaml": yaml.safe_load,
        "csv": lambda text: list(csv.reader(io.StringIO(text), strict=True)),
    }
    if example.language not in ("", "text", "mermaid"):
        checks[example.language](example.script)


def command(words, *, is_whole=True):
    """In a sentence a command is not whole: it may lack arguments, or have placeholders."""
    program, *rest = words
    program = program.removeprefix(".venv/bin/")
    if program == "wishub":
        _wishub(_command_line(), rest, is_whole)
    elif program == "make":
        targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.M)
        assert {word for word in rest if "=" not in word} <= set(targets)
    elif program == "pip":
        project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
        extras = ",".join(re.findall(r"\[([\w,-]+)\]", " ".join(rest))).split(",")
        assert set(filter(None, extras)) <= set(project["optional-dependencies"])
    elif program == "python":
        _program(rest)
    elif program == "source":
        assert rest[0].startswith(".venv/") or (ROOT / rest[0]).is_file()


@cache
def _command_line():
    with mock.patch.object(click.Command, "main", autospec=True) as main:
        with mock.patch("sys.argv", ["wishub"]):
            cli.main()
        return main.call_args.args[0]


def _wishub(command, words, is_whole):
    context = click.Context(command)
    if isinstance(command, click.Group) and words and not words[0].startswith("-"):
        if words[0] != "…":
            chosen = command.get_command(context, words[0])
            assert chosen, f"There is no command {words[0]}."
            _wishub(chosen, words[1:], is_whole)
    elif is_whole and not any("$" in word or word in ("--help", "--version") for word in words):
        # The files that an example names need not be here.
        with (
            mock.patch.object(click.Path, "convert", lambda self, value, *_: Path(value)),
            mock.patch.object(click.File, "convert", lambda self, value, *_: value),
        ):
            command.make_context(command.name, list(words))
    else:
        known = {name for p in command.get_params(context) for name in p.opts + p.secondary_opts}
        own = words[: words.index("--")] if "--" in words else words
        assert _flags(own) <= known


def _flags(words):
    return set(re.findall(r"(?<![\w-])--[a-z][\w-]*", " ".join(words)))


def _program(words):
    """One of the repository's own, whose source must name the flags that it is given."""
    name = words[1] if words[:1] == ["-m"] else "".join(words[:1])
    if not re.match(r"(benchmarks|examples|tests|wishub)[./]", name):
        return
    source = Path(importlib.util.find_spec(name).origin) if words[0] == "-m" else ROOT / name
    sources = source.parent.glob("*.py") if source.name == "__init__.py" else [source]
    text = "".join(path.read_text() for path in sources)
    # Benchmarks share options.
    for module in re.findall(r"^from (benchmarks\.[\w.]+) import", text, re.M):
        text += Path(importlib.util.find_spec(module).origin).read_text()
    assert _flags(words) <= _flags([text])


def _shell(script):
    tree = manual.parse_shell(script)
    assert not tree.has_error, "It is not valid shell."
    for words in manual.commands_in(tree):
        command(words)
    declared = {setting.variable: setting for setting in settings.WISHUB_SETTINGS.values()}
    for assignment in manual.nodes_in(tree, "variable_assignment"):
        name, _, value = manual.word(assignment).partition("=")
        if name in declared and not re.search("[$…]", value):
            declared[name].kind.parse(value)


def _python(text):
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            exec(ast.unparse(node), {})


def _javascript(text):
    subprocess.run(["node", "--input-type=module", "--check"], input=text.encode(), check=True)
    proto = Path(contract.__file__).with_name("wishub.proto").read_text()
    for name in re.findall(r'(?<=call\(")\w+|\b[A-Z]+_STATUS_\w+', text):
        assert re.search(rf"\b{name}\b", proto), name
