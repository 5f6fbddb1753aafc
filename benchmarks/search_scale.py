"""Search and the duplicate check at 10,000 and at 100,000 units on PostgreSQL.

    source .ci/services && python -m benchmarks.search_scale

Most units are loaded in bulk. The last 500 of each size are imported as a user would.
"""

import argparse
import io
import os
import statistics
import time
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any
from urllib.parse import urlencode
from zipfile import ZipFile

import django
import numpy as np
import psutil
from django.db import connection, transaction

from benchmarks.hub import Hub, running

VOCABULARY = 500_000
IMPORTED = 500
QUERIES = 200
NAMESPACES = 20
TAGS = 500


class Writer:
    """Made-up words, as frequent as Zipf's law has them, in texts as long as real skills."""

    def __init__(self) -> None:
        self.random = np.random.default_rng(1)
        self._shares = np.cumsum(1 / np.arange(2.7, VOCABULARY + 2.7))

    def ranks(self, count: int) -> Any:
        return self._shares.searchsorted(self.random.random(count) * self._shares[-1])

    def words(self, count: int) -> str:
        return " ".join(f"w{rank}" for rank in self.ranks(count).tolist())

    def body_length(self) -> int:
        return int(min(self.random.lognormal(np.log(900), 0.6), 20_000))

    def below(self, end: int) -> int:
        return int(self.random.integers(end))


@cache
def vocabulary() -> Any:
    from apps.search import text

    return np.array([text.query_terms(f"w{rank}")[0] for rank in range(VOCABULARY)])


def load(writer: Writer, start: int, end: int) -> None:
    """The hub's own terms, signatures and segments. No versions, which search never reads."""
    from apps.search import minhash, postings, segments, text
    from apps.search.models import Entry
    from apps.wisunits.models import Unit

    terms, buckets = vocabulary(), []
    for first in range(start, end, 2500):
        units, entries = [], []
        for n in range(first, min(first + 2500, end)):
            unit = Unit(id=f"ku_20000101_{n:06}", name=f"unit-{n}", digest=os.urandom(32).hex())
            unit.namespace_id, unit.tags = f"n{n % NAMESPACES}", [f"t{writer.below(TAGS)}"]
            unit.title, unit.description = writer.words(6), writer.words(40)
            unit.status, unit.is_skill, unit.version = "published", n % 10 > 0, "1.0.0"
            lengths = 6, 40, writer.body_length()
            fields = text.Fields(
                *(text.Field(terms[writer.ranks(k)].tolist(), "") for k in lengths)
            )
            packed = postings.pack(fields, text.labels_of(unit))
            entries.append(Entry(unit=unit, terms=packed, signature=minhash.signature(fields)))
            units.append(unit)
        with transaction.atomic():
            Unit.objects.bulk_create(units)
            Entry.objects.bulk_create(entries)
            segments.fold_loose_entries()
        keys = np.array([minhash.keys(bytes(entry.signature)) for entry in entries])
        numbers = np.repeat([entry.pk for entry in entries], minhash.BANDS)
        buckets.append(np.column_stack([keys.ravel(), numbers]))
    load_buckets(np.concatenate(buckets))


def load_buckets(rows: Any) -> None:
    from apps.search import minhash

    order = rows[:, 0].argsort(kind="stable")
    lines = map("{}\t\\\\x{:08x}\n".format, rows[order, 0].tolist(), _swapped(rows[order, 1]))
    cut = f"FROM 1 FOR {4 * minhash.BUCKET_SIZE}"
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET LOCAL work_mem = '512MB'")
        cursor.execute("CREATE TEMP TABLE loaded (key bigint, member bytea) ON COMMIT DROP")
        cursor.copy_expert("COPY loaded FROM STDIN", io.StringIO("".join(lines)))
        cursor.execute(
            f"INSERT INTO search_bucket SELECT key, substring(string_agg(member, '') {cut})"
            " FROM loaded GROUP BY key ORDER BY key ON CONFLICT (key) DO UPDATE"
            f" SET members = substring(search_bucket.members || excluded.members {cut})"
        )


def _swapped(numbers: Any) -> list[int]:
    return list(numbers.astype("<u4").view(">u4").tolist())


def import_skills(hub: Hub, writer: Writer, size: int) -> tuple[list[str], float]:
    """Every tenth is the one before it with a tenth of its words replaced."""
    words: list[str] = []
    with ZipFile(buffer := io.BytesIO(), "w") as archive:
        for n in range(IMPORTED):
            if n % 10 == 9:
                words = [word if writer.below(10) else writer.words(1) for word in words]
            else:
                words = writer.words(40 + writer.body_length()).split()
            head = f"---\nname: s{size}-{n:03}\ndescription: {' '.join(words[:40])}\n---\n"
            archive.writestr(f"s{size}-{n:03}/SKILL.md", head + " ".join(words[40:]))
    started = time.perf_counter()
    reply = hub.http.post("/skills/import", content=buffer.getvalue(), timeout=300)
    seconds = time.perf_counter() - started
    results = reply.raise_for_status().json()["data"]["results"]
    copies = sum(bool(result["duplicates"]) for result in results[9::10])
    others = sum(bool(result["duplicates"]) for n, result in enumerate(results) if n % 10 < 8)
    print(f"  flagged: {copies} of {IMPORTED // 10} reworded copies, and {others} unrelated units")
    return [result["wisunit_id"] for result in results], seconds


def timed(jobs: Sequence[Callable[[], object]]) -> tuple[float, float]:
    """The median and the 95th percentile, in milliseconds."""
    times = []
    for job in jobs:
        started = time.perf_counter()
        job()
        times.append(1000 * (time.perf_counter() - started))
    return statistics.median(times), statistics.quantiles(times, n=20)[-1]


def searches(writer: Writer) -> dict[str, Callable[[], dict[str, str]]]:
    def common() -> str:
        return " ".join(f"w{writer.below(100)}" for _ in range(8))

    return {
        "two words": lambda: {"query": writer.words(2)},
        "twelve words": lambda: {"query": writer.words(12)},
        "eight of the 100 commonest words": lambda: {"query": common()},
        "twelve words, a namespace and a kind": lambda: {
            "query": writer.words(12),
            "namespace": f"n{1 + writer.below(NAMESPACES - 1)}",
            "kind": "skill",
        },
        "common words and a rare tag": lambda: {
            "query": common(),
            "tags": f"t{writer.below(TAGS)}",
        },
    }


def rows_read(unit_ids: Sequence[str]) -> int:
    """The most that one check read, from all tables, as PostgreSQL counts them."""
    from apps.core.access import SYSTEM
    from apps.search import checking, sql

    counted = "SELECT SUM(seq_tup_read + COALESCE(idx_tup_fetch, 0)) FROM pg_stat_xact_user_tables"
    most = 0
    for unit_id in unit_ids:
        with transaction.atomic():
            before = sql.fetch(counted)[0][0]
            checking.check(SYSTEM, unit_id, strategy="similarity")
            most = max(most, int(sql.fetch(counted)[0][0] - before))
    return most


def measure(hub: Hub, writer: Writer, size: int, key: str) -> dict[str, float]:
    from apps.search import selectors

    print(f"{size:,} units")
    ids, seconds = import_skills(hub, writer, size)
    print(f"  import: {1000 * seconds / IMPORTED:.1f} ms a skill")
    while selectors.segments_to_join():
        time.sleep(0.5)
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")

    def search(asked: dict[str, str]) -> None:
        headers = {"Authorization": f"Bearer {key}"}
        hub.http.get(f"/wisunits/search?{urlencode(asked)}", headers=headers).raise_for_status()

    timed([partial(search, {"query": writer.words(2)}) for _ in range(30)])
    slowest = {}
    for name, make in searches(writer).items():
        median, slowest[name] = timed([partial(search, make()) for _ in range(QUERIES)])
        print(f"  search, {name}: p50 {median:.1f} ms, p95 {slowest[name]:.1f} ms")
    check = partial(hub.post, "/duplicates/check", strategy="similarity")
    median, p95 = timed([partial(check, wisunit_id=each) for each in ids[:QUERIES]])
    print(f"  duplicate check: p50 {median:.1f} ms, p95 {p95:.1f} ms", end="")
    print(f", at most {rows_read(ids[:100])} rows read")
    print(f"  server memory: {psutil.Process(hub.server.pid).memory_info().rss / 1e6:.0f} MB")
    print(f"  load average: {os.getloadavg()[0]:.1f}", flush=True)
    return slowest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--units", type=int, nargs=2, default=[10_000, 100_000])
    sizes, writer, results = parser.parse_args().units, Writer(), []
    with running(production=True) as hub:
        os.environ.update(hub.env, DJANGO_SETTINGS_MODULE="wishub.settings")
        django.setup()
        for n in range(NAMESPACES):
            hub.post("/namespaces", name=f"n{n}", readers=[] if n else ["person:admin"])
        names = {"agent_id": "reader", "agent_name": "Reader", "agent_type": "bench"}
        key = hub.post("/agents/register", **names)["key"]
        for start, size in zip([0, sizes[0]], sizes, strict=True):
            load(writer, start, size - IMPORTED)
            results.append(measure(hub, writer, size, key))
        connection.close()
    small, large = results
    ratio = max(large[name] / small[name] for name in large)
    print(f"Worst p95: {max(large.values()):.1f} ms (under 50). Worst growth: {ratio:.1f}× (3).")


if __name__ == "__main__":
    main()
