"""What the command works out before it asks."""

import json

import pytest

from wishub._hook import cutting, links, main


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
