"""The text at /metrics."""

from collections.abc import Iterator, Mapping

from django.conf import settings
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from apps.core import draining
from apps.monitoring import meters, status, verdicts


class _Scrape(Collector):
    def __init__(self, metrics: list[Metric]) -> None:
        self._metrics = metrics

    def collect(self) -> list[Metric]:
        return self._metrics


def render(*, with_database: bool) -> bytes:
    metrics = [
        *meters.registry.collect(),
        _gauges("info", "The server's version.", "version", {settings.WISHUB_VERSION: 1}),
        _gauge("draining", "1 once this server was told to stop.", draining.announced.is_set()),
        _gauge("database_up", "1 if this server reached the database.", with_database),
        *(_hub_wide() if with_database else ()),
    ]
    registry = CollectorRegistry()
    registry.register(_Scrape(metrics))
    return generate_latest(registry)


def _hub_wide() -> Iterator[Metric]:
    hub = status.read()
    counted = CounterMetricFamily(
        "wishub_gate_verdicts", "The gate's verdicts.", labels=["outcome"]
    )
    for outcome, count in verdicts.totals().items():
        counted.add_metric([outcome], count)
    yield counted
    counts = {priority: backlog.count for priority, backlog in hub.approvals.items()}
    ages = {priority: backlog.oldest_seconds for priority, backlog in hub.approvals.items()}
    yield _gauges("approvals_open", "Requests that wait for a person.", "priority", counts)
    yield _gauges("approvals_oldest_seconds", "The age of the oldest.", "priority", ages)
    tasks = GaugeMetricFamily("wishub_tasks", "Open tasks.", labels=["agent_type", "status"])
    for queue in hub.queues:
        for name in "queued", "pending", "running":
            tasks.add_metric([queue.agent_type, name], getattr(queue, name))
    yield tasks
    waits = {queue.agent_type: queue.oldest_seconds for queue in hub.queues}
    yield _gauges("queue_oldest_seconds", "The longest wait in a queue.", "agent_type", waits)
    yield _gauge("servers", "Servers that have reported lately.", hub.servers)
    yield _gauge("workers", "Processes that sweep and have reported lately.", hub.workers)
    yield _gauge("sweep_lag_seconds", "Time since a round of sweeps ended.", hub.sweep_lag_seconds)
    yield _gauge("sweeps_failing", "Sweeps whose latest try failed.", len(hub.failing_sweeps))
    for name, about, backlog in (
        ("audit_unsealed", "Events that are not in the chain yet.", hub.unsealed_events),
        ("outbox_pending", "Notifications that wait to be sent.", hub.outbox),
    ):
        yield _gauge(name, about, backlog.count)
        yield _gauge(f"{name}_oldest_seconds", "The age of the oldest.", backlog.oldest_seconds)
    is_up = None if hub.redis.state == "not_used" else hub.redis.state == "up"
    yield _gauge("redis_up", "1 if this server reached Redis.", is_up)
    yield _gauge("jobs_queued", "Background jobs that wait for a worker.", hub.redis.jobs)


def _gauge(name: str, about: str, value: float | None) -> Metric:
    """With None it is declared, and has no sample."""
    return GaugeMetricFamily(f"wishub_{name}", about, value=value)


def _gauges(name: str, about: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"wishub_{name}", about, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
