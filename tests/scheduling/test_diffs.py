import json
import subprocess

import pytest
from click.testing import CliRunner

from apps.scheduling import built_in
from tests.safety.samples import github_token
from wishub.cli.score import score

BEFORE = {"app.py": "import os\n", "requirements.txt": "httpx==1\n", "old.txt": "old\n"}


@pytest.fixture
def changed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def git(*arguments):
        who = ["-c", "user.name=t", "-c", "user.email=t@example.org"]
        return subprocess.run(["git", *who, *arguments], check=True, capture_output=True).stdout

    def change(files):
        for name, text in files.items():
            (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if text is None else path.write_text(text)
        git("add", "-A")
        return git("diff", "--cached")

    git("init")
    change(BEFORE)
    git("commit", "-m", "Start")
    git("config", "diff.noprefix", "true")
    return change


def scored(*arguments, stdin=None):
    return CliRunner().invoke(score, [*arguments, "--json"], input=stdin)


@pytest.mark.parametrize(
    ("files", "points"),
    [
        ({}, "0000"),
        ({"app.py": "import os\nx = 1\n"}, "0000"),
        ({"app.py": "import json\n", "说明 1.md": "DROP TABLE x\n"}, "1100"),
        ({"requirements.txt": "httpx==2\n"}, "0100"),
        ({"requirements.txt": "httpx==1\nrich\n"}, "0200"),
        ({"web/package.json": '{\n"version": "1.0",\n"left-pad": "^1.0"\n}\n'}, "0200"),
        ({"old.txt": None}, "0020"),
        ({"old.txt": None, "new.txt": "old\n"}, "0000"),
        ({"db/migrations/1.sql": "ALTER TABLE t ADD c int;\n"}, "0010"),
        ({"db/migrations/1.sql": "drop table t;\n"}, "0020"),
        ({"a/users.py": "x\n", "b/authors.py": "x\n", "c/x.py": "x\n"}, "2001"),
        ({"shop/payments.py": "x\n"}, "0002"),
        ({"app.py": f"import os\nkey = '{github_token(7)}'\n"}, "0002"),
    ],
)
def test_the_points_of_a_change(changed, files, points):
    changed(files)
    output = scored().output
    said = json.loads(output)
    assert "".join(map(str, said["dimensions"].values())) == f"{points}0"
    assert said["unassessed"] == ["clarity"]
    assert github_token(7) not in output


def test_in_ci_and_from_a_file_however_it_was_saved(changed):
    diff = changed({"old.txt": None, "auth.py": "import jwt\n"}).decode()
    expected = scored("--clarity", "1")
    assert json.loads(expected.output)["band"] == "complex"
    for saved in diff.encode(), diff.replace("\n", "\r\n").encode("utf-16"):
        assert scored("--diff", "-", "--clarity", "1", stdin=saved).output == expected.output
    assert [scored("--fail-at", limit).exit_code for limit in ("6", "7")] == [1, 0]
    for refused in scored("nowhere"), scored("--diff", "-", stdin="Hello"):
        assert refused.exit_code == 2
        assert json.loads(refused.output)["error"]["message"]


def test_any_agent_can_load_the_built_in_skill_and_deleting_it_lasts(admin, run):
    built_in.publish()
    loaded = run.agent.post(f"/runs/{run.id}/units", unit="wishub:task-protocol")
    assert (loaded["warnings"], loaded["findings"]) == ([], [])
    admin.delete(f"/wisunits/{loaded['id']}")
    built_in.publish()
    assert admin.get("/wisunits")["total"] == 0
