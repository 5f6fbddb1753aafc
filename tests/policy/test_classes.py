"""What a yes to one call, as a grant or as a usual command, must not be taken to cover."""

import pytest

from apps.agents.arguments import guess
from apps.agents.hints import Hints
from tests.policy.test_commands import CLOSED, GONE, OUT, risk, run_in_shell, verdict
from tests.support.tools import SHELL, TEXT, tool

IS_SHELL = {"command": "shell"}


@pytest.mark.parametrize(
    ("mild", "harsh"),
    [
        ("black src", "black $FILES"),
        ("black src", "find /srv -exec black {} +"),
        ("gofmt -w .", 'for f in /srv/*.go; do gofmt -w "$f"; done'),
        ("fly status", "fly apps destroy shop"),
        ("aws sqs list-queues", "aws sqs delete-queue"),
        ("gcloud container clusters list", "gcloud container clusters delete a"),
        ("python tool.py list", "python tool.py --purge"),
        ("docker compose down", "docker compose down -v"),
        ("git push origin main", "git push heroku main"),
        ("git checkout main", "git checkout src/a.py"),
        ("psql -tAc 'SELECT 1' -Ucarl", "psql -tAc 'SELECT 1; DROP TABLE a' -Ucarl"),
        ("psql -c 'SELECT 1'", "psql -c 'SELECT 1' -f a.sql"),
        ("psql -c 'SELECT 1'", 'psql -c "SELECT $X"'),
        ("psql <<E\nSELECT 1\nE", "psql <<E\nDELETE FROM a\nE"),
        ("mysql -e 'SELECT 1'", "mysql --execute='DELETE FROM a'"),
        ("sqlite3 a.db 'SELECT 1'", "sqlite3 -cmd 'DROP TABLE a' a.db 'SELECT 1'"),
        ("sqlite3 a.db '.schema a'", "sqlite3 a.db '.restore b'"),
    ],
)
def test_these_are_two_classes(mild, harsh):
    assert run_in_shell(mild).call_class != run_in_shell(harsh).call_class


@pytest.mark.parametrize(
    ("command", "call_class"),
    [
        ("pytest -k delete --rootdir=$PWD", "pytest"),
        ("python manage.py test reset", "python manage.py test"),
        ("./gradlew test --tests delete", "./gradlew test"),
        ("git checkout release/1.x", "git checkout"),
        ("sqlite3 -separator , a.db 'select * from a'", "sqlite3 SELECT"),
    ],
)
def test_these_keep_their_class(command, call_class):
    assert run_in_shell(command).call_class == call_class


@pytest.mark.parametrize(
    ("command", "is_out"),
    [
        ("pytest --junitxml=.claude/settings.json", True),
        ("prettier --write .mcp.json", True),
        ("git -C /srv stash -u", True),
        ("cd /srv && git switch main", True),
        ("python .claude/skills/pdf/fill.py .claude/skills/pdf/form.json", False),
        ("git stash", False),
    ],
)
def test_out_of_bounds(command, is_out):
    assert (OUT in run_in_shell(command).triggers) == is_out


def test_a_stash_in_an_unnamed_folder_is_additive():
    assert verdict(run_in_shell("git stash", cwd="")) == (1, set())


@pytest.mark.parametrize(
    ("command", "points"),
    [
        ("pip list", 0),
        ("pip list --log a", 2),
        ("""awk '{print $1 " -> " $2 "|"}' a""", 0),
        ("""awk '{print "a" > "b"}' a""", 2),
        ("""awk '{print "\\"" > "b" "\\""}' a""", 2),
        ("""awk '/"/ {print > "b"}' a""", 2),
    ],
)
def test_only_what_may_write_asks(command, points):
    assert verdict(run_in_shell(command))[0] == points


@pytest.mark.parametrize(
    ("command", "call_class"),
    [
        ("rm -r build /work/dist", "rm -r"),
        ("rm -r /", "rm -r + folder=/"),
        ("rm -r .", "rm -r + folder=/"),
        ("rm -r ~/notes", "rm -r + folder=~"),
        ("echo x > /srv/a", "> + folder=/srv"),
        ('rm -r -- "$a"', "rm -r + folder=?"),
    ],
)
def test_without_a_workspace_the_class_names_other_folders(command, call_class):
    assert run_in_shell(command, workspaces=[]).call_class == call_class


@pytest.mark.parametrize(
    ("more", "parameters"),
    [
        ({"cwd": "/work"}, ["command"]),
        ({"log_dir": "/work"}, ["command", "log_dir"]),
        ({"cwd": "/srv", "dir": "/work"}, []),
    ],
)
def test_a_folder_that_may_not_be_used_moves_no_command_into_the_workspace(more, parameters):
    for command in "echo x > a", "pytest":
        found = risk({"command": command} | more, IS_SHELL, cwd="/srv", parameters=parameters)
        assert OUT in found.triggers


def test_a_declared_folder_does():
    arguments = {"command": "echo x > a", "working_dir": "/work", "timeout": "30s"}
    assert verdict(risk(arguments, IS_SHELL, cwd="/srv", parameters=arguments)) == (1, set())


def test_a_list_of_commands_may_share_a_shell():
    assert OUT in risk({"commands": ["cd /srv", "echo x > a"]}, {"commands": "shell"}).triggers


def test_an_empty_word_is_still_a_flags_value():
    assert GONE in risk({"command": ["xargs", "-E", "", "rm", "ls"]}, IS_SHELL).triggers


def test_sql_and_methods_count_under_other_names():
    adds = Hints(destructive=False, open_world=False)
    dropped = risk({"query": "DROP TABLE a"}, {}, tool="write_query", hints=adds)
    assert (GONE in dropped.triggers, dropped.call_class) == (True, "DROP TABLE a")
    second = {"sql": "SELECT 1", "then": "DELETE FROM a", "params": ["drop table manners"]}
    assert risk(second, {"sql": "sql"}, tool="query", hints=CLOSED).call_class == "DELETE a"
    assert not risk({"query": "drop table how"}, {}, tool="search_db", hints=adds).triggers
    assert risk({"method": "put", "url": "https://a.example"}, {}).call_class == "PUT a.example"
    assert not risk({"method": "post"}, {}, tool="ship", hints=adds).commands


def test_the_class_of_a_write_names_its_database():
    def call_class(text):
        return risk({"sql": text, "database": "prod"}, {"sql": "sql"}, hints=CLOSED).call_class

    assert call_class("DELETE FROM a") == "DELETE a + database=prod"
    assert call_class("SELECT 1") == "SELECT"


def test_a_tool_named_query_is_guessed_from_its_arguments():
    assert guess({"name": "query"}) == {"sql": "sql"}
    assert guess(tool("query", {"query": TEXT | {"description": "SQL"}})) == {"query": "sql"}


def test_a_grant_covers_no_other_host_or_environment(admin):
    shell = SHELL | {"inputSchema": {"type": "object"}}
    run = admin.new_agent([shell], level="confirm", workspaces=["/work"]).start_run()

    def propose(**more):
        return run.propose("run_command", {"command": "pytest"} | more, cwd="/work")

    for granted in {}, {"env": {"CI": "1"}}:
        admin.decide(propose(**granted)["approval_id"], grant={"scope": "run"})
        assert propose(**granted)["execute"]
    assert not propose(host="prod")["execute"]
    assert not propose(env={"LD_PRELOAD": "a.so"})["execute"]
