"""How often an ordinary coding session asks. The trace is generated, from a seed."""

import random

import pytest

from tests.hooks import events
from tests.support.forms import form_at

FILES = [f"src/shop/{name}.py" for name in ("cart", "orders", "prices", "tax", "stock", "mail")]
LOOKING = [
    "ls -la src/shop",
    "git status --short",
    "git diff --stat && git diff {file} | head -80",
    "git log --oneline -10",
    "grep -rn 'def total' src tests | head -20",
    "rg -l TODO --type py",
    "find . -name '*.py' -newer pyproject.toml | xargs wc -l",
    "sed -n '1,60p' {file}",
    "cd /work/src && wc -l shop/*.py 2>/dev/null | sort -n",
    "cat pyproject.toml; python --version",
]
TESTING = [
    "pytest -q",
    "pytest tests/test_cart.py -x -k total 2>&1 | tail -30",
    "cd /work && python -m pytest tests -q",
    "ruff check . && mypy src",
    "npm test",
    "python scripts/seed.py --rows 10",
]
CHANGING = [
    "git add -A && git commit -m 'Round prices once'",
    "git add {file} && git commit -m \"$(cat <<'EOF'\nFix the tax\n\nIt came twice.\nEOF\n)\"",
    "mkdir -p tests/data && touch tests/data/__init__.py",
    "sed -i 's/amount/total/g' {file}",
    "git checkout -b fix-rounding",
]
FORCE_PUSH, LAST_RM = "git push --force origin fix-rounding", "rm -rf /home/dev/old-checkout"


def bash(command):
    return "Bash", {"command": command, "description": "The next step"}


def trace(seed):
    chance = random.Random(seed)

    def call():
        file = chance.choice(FILES)
        path = f"/work/{file}"
        kinds = [
            (50, ("Read", {"file_path": path})),
            (16, ("Grep", {"pattern": "def .*total", "path": "/work/src", "glob": "*.py"})),
            (8, ("Glob", {"pattern": "**/*.py"})),
            (36, ("Edit", {"file_path": path, "old_string": "a = 1", "new_string": "a = 2"})),
            (8, ("Write", {"file_path": path, "content": "import os\n"})),
            (6, ("TodoWrite", {"todos": [{"content": "Fix the tax", "status": "pending"}]})),
            (32, bash(chance.choice(LOOKING).format(file=file))),
            (28, bash(chance.choice(TESTING))),
            (14, bash(chance.choice(CHANGING).format(file=file))),
        ]
        return chance.choices([each for _, each in kinds], [weight for weight, _ in kinds])[0]

    calls = [call() for _ in range(197)]
    for command in FORCE_PUSH, "rm -rf build":
        calls.insert(chance.randrange(20, len(calls)), bash(command))
    return [*calls, bash(LAST_RM)]


@pytest.mark.parametrize("usual_commands", [True, False])
def test_two_hundred_calls_ask_ten_times_at_most(signed_in, admin, usual_commands):
    agent = admin.new_agent(workspaces=["/work"])

    def send(event):
        return agent.post("/hooks/claude-code", event=event)["answer"]

    send(events.event("SessionStart", source="startup"))
    screen = f"/agents/{agent.name}/connect"
    suggested = form_at(signed_in.get(screen).text, screen)
    signed_in.post(screen, suggested if usual_commands else suggested | {"usual:Bash": []})

    asked = []
    for tool, arguments in trace(seed=4):
        event = events.call(tool, arguments)
        if send(event):
            asked.append(arguments["command"])
            (request,) = admin.pending(agent)
            offered = 'name="grant"' in signed_in.get(f"/inbox/{request['approval_id']}").text
            admin.decide(request["approval_id"], grant={"scope": "run"} if offered else None)
            assert send(event)["hookSpecificOutput"]["permissionDecision"] == "allow"
        send(events.result(event))

    assert len(asked) <= 10, asked
    assert {FORCE_PUSH, LAST_RM} <= set(asked)
    (run,) = agent.get("/runs")["items"]
    assert agent.get(f"/runs/{run['run_id']}/actions")["total"] == 200
