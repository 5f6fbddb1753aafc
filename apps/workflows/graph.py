"""The order of steps. A graph maps each step to those it needs, in the order they were written."""

from collections.abc import Collection, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from django.db import models
from django.utils.translation import gettext_lazy as _

Graph = Mapping[str, Sequence[str]]


class Mode(models.TextChoices):
    SEQUENTIAL = "sequential", _("One step at a time")
    PARALLEL = "parallel", _("Each step as soon as it can")
    HYBRID = "hybrid", _("In waves")


def cycle_in(graph: Graph) -> list[str]:
    """Each step needs the next, and the last is the first again. Empty if there is none."""
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return list(reversed(error.args[1]))
    return []


def waves(graph: Graph) -> list[list[str]]:
    """Each step is in the first wave that comes after all that it needs."""
    found: list[list[str]] = []
    done: set[str] = set()
    while wave := _unblocked(graph, done):
        found.append(wave)
        done.update(wave)
    return found


def in_mode(graph: Graph, mode: str) -> Graph:
    """The graph with the waits that the mode adds, in an order in which its steps can run."""
    if mode == Mode.SEQUENTIAL:
        order: list[str] = []
        while ready := _unblocked(graph, set(order)):
            order.append(ready[0])
        return {step: order[:index] for index, step in enumerate(order)}
    ordered: dict[str, Sequence[str]] = {}
    for wave in waves(graph):
        earlier = list(ordered)
        ordered |= {step: earlier if mode == Mode.HYBRID else graph[step] for step in wave}
    return ordered


def heaviest_path(ordered: Graph, weights: Mapping[str, float]) -> float:
    totals: dict[str, float] = {}
    for step, needs in ordered.items():
        totals[step] = weights[step] + max((totals[need] for need in needs), default=0)
    return max(totals.values())


def _unblocked(graph: Graph, done: Collection[str]) -> list[str]:
    return [s for s, needs in graph.items() if s not in done and all(n in done for n in needs)]
