"""What the command works out before it asks."""

import json

import pytest

from tests.policy.test_commands import run_in_shell
from wishub._hook import cutting, exchange, links, main
from wishub._hook.errors import HookError


@pytest.fixture
def folder(tmp_path):
    work = tmp_path.resolve() / "work"
    (work / "sub").mkdir(parents=True)
    for name in "link", "my notes", "sub/inner":
        (work / name).symlink_to(work.parent / "outside")
    return work


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"file_path": "link/new.txt", "content": "my notes"}, "link/new.txt"),
        ({"command": "cat 'my notes'|wc"}, "my notes"),
        ({"command": "cat my\\ notes"}, "my notes"),
        ({"command": 'sh -c "echo x >link"'}, "link"),
        ({"command": "sort --output=link/x 2>/dev/stderr # it's open"}, "link/x"),
        ({"command": "cd sub && rm -r inner/*"}, "sub/inner/*"),
    ],
)
def test_links_are_found(folder, arguments, named):
    found = links.resolve(arguments, str(folder))
    assert found[str(folder / named)].startswith(str(folder.parent / "outside"))
    assert found.keys() <= {named, str(folder / named)}


def test_dots_after_a_link_are_followed_as_the_system_would(folder):
    assert links.resolve({"path": "link/../x"}, str(folder))["link/../x"] == str(
        folder.parent / "x"
    )


def test_a_long_command_in_a_linked_folder_stays_within_the_hubs_limit(folder):
    alias = folder.parent / "alias"
    alias.symlink_to(folder)
    command = " ".join(f"word{number}" for number in range(1500)) + " link \0 \ud800"
    found = links.resolve({"command": command}, str(alias))
    assert len(found) <= 1000
    assert (found[str(alias)], found["link"]) == (str(folder), str(folder.parent / "outside"))


@pytest.mark.parametrize(
    "value",
    ["\0" * 5_000_000, [1.5] * 2_000_000, {str(n): "x" * 900 for n in range(9000)}],
    ids=["text", "list", "object"],
)
def test_a_large_result_is_cut_to_fit(value):
    text = json.dumps(cutting.cut(value))
    assert (len(text) < 3_000_000, "cut by the hook" in text) == (True, True)


def test_cutting_keeps_the_shape_and_the_short_parts():
    kept = cutting.cut({"stdout": "x" * 10**6, "stderr": "warning", "codes": [1, None]})
    assert (kept["stdout"][:3], kept["stderr"], kept["codes"]) == ("xxx", "warning", [1, None])


@pytest.mark.parametrize("words", ["--help", "--hold nan", "--hold -1", "--hold=4", "--x 1"])
def test_unusual_options_are_left_to_the_parser(words):
    assert main.usual_options(words.split()) is None


@pytest.mark.parametrize(
    ("command", "is_out"),
    [
        ("cp a link/", True),
        ("cp inner sub/", True),
        ("cp a/inner sub", True),
        ("sort -olink/a a", True),
        ("cd -- sub && touch inner", True),
        ("bash -c 'cd link && touch a'", True),
        ("bash -c 'cd sub && touch inner'", True),
        ("env --chdir=link touch a", True),
        ("mkdir new && cd new && touch ../link/a", True),
        ("cp a sub/", False),
        ("cp link/a sub", False),
    ],
)
def test_an_edit_through_a_link_is_judged_where_it_lands(folder, command, is_out):
    found = links.resolve({"command": command}, str(folder))
    risk = run_in_shell(command, cwd=str(folder), workspaces=[str(folder)], resolved_paths=found)
    assert ("out_of_bounds" in risk.triggers) == is_out


def test_links_are_checked_again_when_the_first_reply_is_the_approval(folder):
    class QuickHub:
        def send(self, body, **_times):
            (folder / "link").unlink(missing_ok=True)
            return {"hookSpecificOutput": {"permissionDecision": "allow"}}, None

    event = {"tool_input": {"file_path": "link"}, "cwd": str(folder)}
    with pytest.raises(HookError, match="symbolic link"):
        exchange.Request(QuickHub(), event, until=0).answer()
