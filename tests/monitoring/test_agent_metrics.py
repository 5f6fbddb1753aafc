import json
from datetime import timedelta
from urllib.parse import urlencode

import pytest
from django.utils import timezone

from apps.core.access import Caller
from apps.gateway import topics
from apps.monitoring import agent_metrics
from apps.monitoring.models import Sample, Series


def report(agent, name="tokens", value=1, kind="counter", **more):
    body = {"metric_name": name, "metric_type": kind, "value": value} | more
    return agent.request("POST", f"/agents/{agent.name}/metrics", body)


def query(agent, **filters):
    return agent.request("GET", f"/agents/{agent.name}/metrics?{urlencode(filters)}")


def values(agent, **filters):
    return [sample["value"] for sample in query(agent, **filters).data["items"]]


def test_each_type_has_its_value_and_samples_are_found_by_name_label_and_time(agent):
    for kind, expected in {"counter": 9, "gauge": 3, "histogram": 3, "summary": 3}.items():
        *_, last = (report(agent, kind, value, kind).data for value in (5, 1, 3))
        assert [last[name] for name in ("value", "count", "min", "max")] == [expected, 3, 1, 5]
    report(agent, value=7, labels={"model": "a", "try": 2})
    between = timezone.now().isoformat()
    report(agent, value=8, labels={"model": "b"})
    assert values(agent, metric_name="tokens") == [8, 7]
    assert values(agent, labels=json.dumps({"try": 2})) == [7]
    assert values(agent, start_time=between) == [8]
    assert values(agent, metric_name="tokens", end_time=between) == [7]
    assert query(agent, metric_name="absent").refusal == (404, "MON_001")
    assert [query(agent, labels=bad).status for bad in ("{", "[]", '{"a": {}}')] == [400] * 3
    over_socket = {"labels": {"model": "b"}}
    page = topics.perform("metrics.query", Caller("agent", agent.name), over_socket)[0]
    assert [sample["value"] for sample in page["items"]] == [8]


def test_bad_reports_are_refused_and_store_nothing(agent):
    report(agent)
    assert report(agent, kind="gauge", labels={"a": "b"}).refusal == (409, "MON_002")
    assert report(agent, value=-1).refusal == (400, "MON_002")
    assert report(agent, kind="plugin").refusal == (404, "MON_003")
    assert report(agent, plugin_id="p").refusal == (404, "MON_003")
    for bad in (
        {"name": "a" * 101},
        {"name": "two words"},
        {"value": "inf"},
        {"value": 1e19},
        {"labels": {f"l{n}": "" for n in range(11)}},
        {"labels": {"a": "b" * 101}},
        {"labels": {"a\n": "b"}},
        {"labels": {"a": "\0"}},
    ):
        assert report(agent, **bad).refusal == (400, "invalid_request"), bad
    assert Sample.objects.count() == 1
    assert report(agent, "a" * 100, labels={f"l{n}": "b" * 100 for n in range(10)}).status == 201


def test_storage_is_bounded_and_pruned(agent, monkeypatch):
    monkeypatch.setattr(agent_metrics, "MOST_SERIES", 2)
    monkeypatch.setattr(agent_metrics, "SAMPLES_KEPT", 3)
    *_, last = (report(agent, value=value).data for value in range(5))
    assert (values(agent), last["value"]) == ([4, 3, 2], 10)
    report(agent, "second")
    assert report(agent, "third").error["details"] == {"limit": 2}
    agent.delete(f"/agents/{agent.name}/metrics?metric_name=second")
    report(agent, "third")

    long_ago = timezone.now() - timedelta(days=31)
    Sample.objects.filter(value__lt=4).update(reported_at=long_ago)
    Series.objects.filter(name="third").update(reported_at=long_ago)
    agent_metrics.prune()
    assert values(agent) == [4]
    (left,) = agent.get(f"/agents/{agent.name}/metrics/series")["items"]
    assert (left["metric_name"], left["value"]) == ("tokens", 10)


@pytest.mark.once
def test_the_agents_page_shows_them_as_text_without_secrets(agent, signed_in):
    assert 'id="metrics"' not in signed_in.get(f"/agents/{agent.name}").text
    report(agent, "drift", -1234.0, "gauge", labels={"items": "<blink>", "b": agent.key})
    text = signed_in.get(f"/agents/{agent.name}").text
    assert "items=&lt;blink&gt;" in text
    assert "-1,234" in text
    assert agent.key not in str(Series.objects.get().labels)
