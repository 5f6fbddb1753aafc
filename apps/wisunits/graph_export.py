"""The graph as GraphML or Cypher, written a batch at a time."""

import json
import re
from collections.abc import Iterator
from typing import Any
from xml.sax.saxutils import escape, quoteattr

from django.db.models import QuerySet

from apps.core.access import Caller
from apps.wisunits import selectors
from apps.wisunits.models import Edge, Unit

CONTENT_TYPES = {"graphml": "application/graphml+xml", "cypher": "text/plain; charset=utf-8"}

_BATCH = 500
_PROPERTIES = ("name", "namespace", "kind", "version", "title", "domain")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def lines(reader: Caller, format: str, **filters: Any) -> Iterator[str]:
    units = selectors.units(reader, **filters)
    written: set[str] = set()

    def nodes() -> Iterator[Unit]:
        for unit in _each(units):
            written.add(unit.pk)
            yield unit

    # Read after the nodes, so that no edge leads to one that the file lacks.
    edges = (e for e in _each(Edge.objects.all()) if written.issuperset((e.source_id, e.target)))
    return (_graphml if format == "graphml" else _cypher)(nodes(), edges)


def _each(rows: QuerySet[Any]) -> Iterator[Any]:
    """A cursor would not do: each batch may be read on another thread's connection."""
    batch = list(rows.order_by("pk")[:_BATCH])
    while batch:
        yield from batch
        batch = list(rows.order_by("pk").filter(pk__gt=batch[-1].pk)[:_BATCH])


def _properties(unit: Unit) -> dict[str, str]:
    values = (unit.name, unit.namespace_id, unit.kind, unit.version, unit.title, unit.domain)
    return dict(zip(_PROPERTIES, values, strict=True))


def _graphml(units: Iterator[Unit], edges: Iterator[Edge]) -> Iterator[str]:
    def data(values: dict[str, Any]) -> str:
        texts = {key: escape(_NOT_IN_XML.sub("\ufffd", str(v))) for key, v in values.items()}
        return "".join(f'<data key="{key}">{text}</data>' for key, text in texts.items())

    yield '<?xml version="1.0" encoding="UTF-8"?>\n'
    yield '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    keys = [(name, "node", "string") for name in _PROPERTIES]
    keys += [("type", "edge", "string"), ("origin", "edge", "string"), ("weight", "edge", "double")]
    for name, owner, kind in keys:
        yield f'<key id="{name}" for="{owner}" attr.name="{name}" attr.type="{kind}"/>\n'
    yield '<graph edgedefault="directed">\n'
    for unit in units:
        yield f"<node id={quoteattr(unit.pk)}>{data(_properties(unit))}</node>\n"
    for edge in edges:
        ends = f"source={quoteattr(edge.source_id)} target={quoteattr(edge.target)}"
        facts = {"type": edge.type, "origin": edge.origin, "weight": edge.weight}
        yield f"<edge {ends}>{data(facts)}</edge>\n"
    yield "</graph>\n</graphml>\n"


def _cypher(units: Iterator[Unit], edges: Iterator[Edge]) -> Iterator[str]:
    def text(value: str) -> str:
        # Cypher reads a string as JSON writes it.
        return json.dumps(value, ensure_ascii=False)

    yield "CREATE CONSTRAINT unit_id IF NOT EXISTS FOR (u:Unit) REQUIRE u.id IS UNIQUE;\n"
    for unit in units:
        values = ", ".join(f"u.{key} = {text(value)}" for key, value in _properties(unit).items())
        yield f"MERGE (u:Unit {{id: {text(unit.pk)}}}) SET {values};\n"
    for edge in edges:
        ends = f"(a:Unit {{id: {text(edge.source_id)}}}), (b:Unit {{id: {text(edge.target)}}})"
        relation = f"[r:`{edge.type.upper()}` {{origin: {text(edge.origin)}}}]"
        yield f"MATCH {ends} MERGE (a)-{relation}->(b) SET r.weight = {edge.weight!r};\n"
