from tests.support.areas import OPERATORS, PEOPLE

API = [
    ({"admin"}, "system.get"),
    ({"own"}, "metrics.report"),
    (PEOPLE | {"own"}, "metrics.query metrics.series"),
    (OPERATORS | {"own"}, "metrics.delete"),
]
PAGES = [({"admin"}, "GET", "system")]


def build(world, admin, agent):
    metric = {"metric_name": "tokens", "metric_type": "counter", "value": 3, "labels": {"a": "b"}}
    agent.post(f"/agents/{agent.name}/metrics", **metric)
    world.bodies["metrics.report"] = metric
    world.queries["metrics.delete"] = {"metric_name": "tokens"}


def rows(world):
    from apps.monitoring.models import Duty
    from apps.monitoring.processes import Presence

    Presence(Duty.WORKER).report()
