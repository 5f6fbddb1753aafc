import signal
import subprocess
import sys
import tracemalloc
import uuid
from pathlib import Path

import psutil
import pytest

from apps import sandbox
from tests.sandbox.running import function, run, script, value
from tests.support.api import eventually

needs_bubblewrap = pytest.mark.needs("bubblewrap")


def test_code_gets_inputs_and_gives_a_result_and_logs(kind):
    code = function("print('hi')\nreturn [inputs['a'] * 2]") + "\nassert __name__ != '__main__'"
    outcome = run(kind=kind, code=code, inputs={"a": "好"})
    assert (outcome.sandbox, outcome.result, outcome.logs) == (kind, '["好好"]', "hi\n")
    assert value(kind=kind, code="async def run(inputs): return 2") == 2


def test_a_mistake_is_reported_with_its_line(kind):
    outcome = run("x = 0\nreturn 1 / x", kind)
    assert outcome.error == "ZeroDivisionError: division by zero"
    assert 'File "unit.py", line 3, in run\n    return 1 / x' in outcome.logs
    assert "not JSON serializable" in run("return {1}", kind).error
    assert "'run' is not defined" in run(kind=kind, code="x = 1").error
    assert run("return (", kind).error.startswith("SyntaxError")


@pytest.mark.parametrize(
    ("body", "limit", "seconds"),
    [
        ("while True:\n  try: sum(range(10**12))\n  except BaseException: pass", "time", 0.3),
        ("import time\nwhile True: time.sleep(100)", "time", 0.3),
        ("kept = []\nwhile True: kept.append('a' * 100000)", "memory", 30),
        ("while True: print('a' * 1000)", "output", 30),
        ("return 'a' * 2000000", "output", 30),
    ],
)
def test_code_is_stopped_at_a_limit(kind, body, limit, seconds):
    outcome = run(body, kind, limits={"seconds": seconds, "memory": 48 << 20})
    assert (outcome.limit, outcome.result) == (limit, "null")
    assert f"{limit} limit" in outcome.error
    assert len(outcome.logs) < 70_000


@pytest.mark.parametrize("given", ["body=[big] * 99", "headers={str(n): big for n in range(99)}"])
def test_what_code_hands_to_fetch_is_not_multiplied_in_the_hub(given):
    tracemalloc.start()
    try:
        error = run(f"big = 'a' * 500000\nfetch('http://127.0.0.1', {given})", "monty").error
        most = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert "at most" in error
    assert most < 10 << 20


def test_a_crash_of_monty_is_the_codes_failure():
    class Crashing(sandbox.Recorder):
        def now(self):
            for child in set(psutil.Process().children()) - before:
                child.send_signal(signal.SIGKILL)
            return 0.0

    before = set(psutil.Process().children())
    outcome = run("import time\ntime.time()\nwhile True: pass", outside=Crashing(sandbox.Egress()))
    assert outcome.error.startswith("The interpreter crashed")
    assert value("return 1") == 1


@needs_bubblewrap
def test_a_crash_of_python_is_the_codes_failure():
    assert "exit status 134" in run("import os\nos.abort()", "bubblewrap").error


def test_the_hubs_files_and_environment_are_out_of_reach(kind, tmp_path, monkeypatch):
    monkeypatch.setenv("WISHUB_SECRET_KEY", "hub-secret")
    (secret := tmp_path / "secret.key").write_text("hub-secret")
    for path in secret, Path(__file__):
        error = run(f"return open({str(path)!r}).read()", kind).error
        assert error.startswith(("PermissionError", "FileNotFoundError"))
    assert "hub-secret" not in repr(run("import os\nreturn dict(os.environ)", kind))


@needs_bubblewrap
def test_bubblewrap_has_no_privileges_and_sees_only_its_own_processes():
    body = """
        import os
        status = dict(line.split(":", 1) for line in open("/proc/self/status"))
        places = ["/", "/usr/bin", "/unit", "/dev", "/tmp", "/work"]
        return [
            int(status["CapEff"], 16),
            int(status["Seccomp"]),
            sorted(name for name in os.listdir("/proc") if name.isdigit()),
            [place for place in places if os.access(place, os.W_OK)],
        ]
    """
    assert value(body, "bubblewrap") == [0, 2, ["1", "2"], ["/tmp", "/work"]]


@needs_bubblewrap
def test_a_data_folder_among_the_system_folders_is_covered():
    folder = Path(sys.base_prefix, "lib", f"python3.{sys.version_info.minor}", "email")
    job = sandbox.Job(code=function(f"import os\nreturn os.listdir({str(folder)!r})"))
    outside = sandbox.Recorder(sandbox.Egress())
    assert "parser.py" in sandbox.run(job, outside, sandbox.Bubblewrap()).result
    assert sandbox.run(job, outside, sandbox.Bubblewrap(hidden=(folder,))).result == "[]"


@needs_bubblewrap
def test_processes_files_and_shared_memory_are_limited():
    forks = "import os, time\nfor _ in range(40):\n  if not os.fork(): time.sleep(30)"
    assert "BlockingIOError" in run(forks, "bubblewrap", limits={"processes": 8}).error
    small = {"disk": 1 << 20}
    one = "open('a', 'wb').write(bytes(2 << 20))"
    assert "File too large" in run(one, "bubblewrap", limits=small).error
    many = "for n in range(9): open(f'/tmp/{n}', 'wb').write(bytes(1 << 19))"
    assert "No space left" in run(many, "bubblewrap", limits=small).error
    assert "not implemented" in run("import os\nos.memfd_create('a')", "bubblewrap").error
    together = "import os, time\nos.fork(); os.fork()\nkept = b'a' * (20 << 20)\ntime.sleep(30)"
    assert run(together, "bubblewrap", limits={"memory": 48 << 20}).limit == "memory"


@needs_bubblewrap
def test_a_script_has_arguments_input_and_files_and_leaves_nothing_running():
    mark = f"1{uuid.uuid4().int % 10**9}"
    text = f'echo "$1"; cat; ls; echo careful > /dev/stderr; sleep {mark} & sleep 0.05; exit 3'
    outcome = run(**script(text), args=["a b"], stdin="in\n")
    assert outcome.result == '{"exit_code": 3, "stdout": "a b\\nin\\na.sh\\n"}'
    assert (outcome.error, outcome.logs) == ("The script ended with exit status 3.", "careful\n")
    eventually(
        lambda: all(mark not in (p.info["cmdline"] or ()) for p in psutil.process_iter(["cmdline"]))
    )
    with pytest.raises(sandbox.NoSandbox, match="needs /usr/bin/no-such"):
        run(**script("#!/usr/bin/no-such\n", "tool"))
    assert "starts with #!" in run(**script("Words", "notes.txt")).error


@needs_bubblewrap
@pytest.mark.parametrize(
    ("body", "chosen"),
    [
        ("import json, re\nreturn 1", "monty"),
        ("import enum\nreturn 1", "bubblewrap"),
        ("def count():\n  yield 1\nreturn next(count())", "bubblewrap"),
        ("return len(bytearray(1))", "bubblewrap"),
        ("try: import uuid\nexcept ImportError: return 0\nreturn 1", "bubblewrap"),
    ],
)
def test_monty_runs_it_unless_it_needs_more(body, chosen):
    outcome = run(body)
    assert (outcome.sandbox, outcome.result) == (chosen, "1")


@pytest.mark.parametrize(
    ("program", "advice"),
    [("off", "WISHUB_BUBBLEWRAP"), ("no-such", "apt install bubblewrap"), ("false", "namespaces")],
)
def test_without_bubblewrap_the_error_says_what_to_do(program, advice):
    assert value("return 1", program=program) == 1
    for job in {"body": "import enum"}, {"body": "yield 1"}, script("true"):
        with pytest.raises(sandbox.NoSandbox, match=advice if sys.platform == "linux" else ""):
            run(**job, program=program)
    assert run("return None.x", program=program).error.startswith("AttributeError")


def test_the_sandbox_loads_no_django():
    check = "import sys, apps.sandbox; sys.exit('django' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
