import logging
import re
import runpy
from pathlib import Path

import pytest
from django.apps import apps
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from apps.configuration import kinds
from tests.support import settings_page
from wishub import environment

ROOT = Path(__file__).parents[2]


@pytest.fixture
def start(monkeypatch):
    def start(**variables):
        monkeypatch.setattr(environment, "_declared", {})
        for name, value in variables.items():
            monkeypatch.setenv(f"WISHUB_{name}", value)
        return runpy.run_path(str(ROOT / "wishub/variables.py")), environment.finish()

    return start


def test_every_problem_is_reported_at_once_and_no_secret_is_repeated(start):
    with pytest.raises(ImproperlyConfigured) as raised:
        start(
            SECRET_KEY="hunter2",
            THREADS="1001",
            EGRESS_HOSTS="https://example.com/",
            LLM_URL="http://u:hunter2@host:port",
            LLM_TOOL_CALLS="xml",
            STORAGE='["hunter2"]',
        )

    heading, *problems = str(raised.value).splitlines()
    assert (heading, len(problems)) == ("The settings have 6 problems:", 6)
    assert "  WISHUB_THREADS must be a whole number from 1 to 1000, not '1001'." in problems
    assert "hunter2" not in str(raised.value)


def test_values_arrive_in_the_units_that_the_code_uses(start):
    values, declared = start(SANDBOX_MIB=" 3 ", DEADLINE_LOW_SECONDS="7", THREADS="")

    assert values["WISHUB_SANDBOX_BYTES"] == 3 << 20
    assert values["WISHUB_DEADLINE_SECONDS"]["low"] == 7
    assert (declared["sandbox_mib"].is_given, declared["threads"].is_given) == (True, False)


@pytest.mark.parametrize(
    ("kind", "good", "bad"),
    [
        (kinds.Number(1, 9), ["1", "9"], ["0", "10", "-1", "1.0", "٣", "9" * 5000]),
        (kinds.Dollars(), ["0", "2.50"], ["", "NaN", "1e3", "-1"]),
        (kinds.Text(3), ["", "abc"], ["abcd", "a\nb", "\0"]),
        (kinds.Hosts(), ["*", "*.a.b c:80", "::1 [::1]:80 10.0.0.0/8"], ["a/b", "a:99999", "*a"]),
        (kinds.Url(("https",)), ["", "https://a:1"], ["http://a", "https:a", "https://[", "a"]),
        (kinds.Url(("https", "postgresql")), ["postgresql:///hub"], ["https://", "https:///a"]),
    ],
)
def test_a_kind_takes_what_it_writes_and_refuses_the_rest(kind, good, bad):
    assert [kind.write(kind.parse(text)) for text in good] == good
    for text in bad:
        with pytest.raises(ValueError):  # noqa: PT011
            kind.parse(text)


def test_a_scheme_in_capitals_is_the_same_scheme():
    assert kinds.Url(("https",)).parse("HTTPS://hub.example/Path/") == "https://hub.example/Path"


def test_an_unknown_variable_gets_a_warning_with_the_nearest_name(monkeypatch, caplog):
    for name in ("CLAIM_SECS", "ZZZ", "URL", "KEY", "PUBLIC_KEY", "TEST_ANY", "THREADS"):
        monkeypatch.setenv(f"WISHUB_{name}", "1")

    with caplog.at_level(logging.WARNING):
        apps.get_app_config("configuration").ready()

    assert caplog.messages == [
        "WISHUB_CLAIM_SECS is not a setting, and is ignored. Did you mean WISHUB_CLAIM_SECONDS?",
        "WISHUB_ZZZ is not a setting, and is ignored.",
    ]


def test_the_docs_list_every_setting_as_it_is_declared():
    assert [s.variable for s in settings.WISHUB_SETTINGS.values() if not s.about] == []
    listed = settings_page.PAGE.read_text().partition(settings_page.START)[2]
    stale = "Run `python -m tests.support.settings_page`."
    assert listed == settings_page.tables(settings.WISHUB_SETTINGS), stale


def test_the_server_reads_no_variable_that_is_not_declared():
    pattern = re.compile(r"(?:environ|getenv).{0,6}\"(WISHUB_\w+)")
    read = {n for path in ROOT.glob("apps/**/*.py") for n in pattern.findall(path.read_text())}
    assert read <= {setting.variable for setting in settings.WISHUB_SETTINGS.values()}
