"""Recall@5 of plain BM25, of search by words, and of words with meaning.

    python -m benchmarks.search_quality FOLDER [--model NAME_OR_FOLDER]

FOLDER holds the skills that docs/search.md names. Without --model, the default is downloaded.
"""

import argparse
import io
import math
import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from urllib.parse import urlencode
from zipfile import ZipFile

from apps import skills
from benchmarks.hub import Hub, running

TOP = 5


class PlainBM25:
    """Okapi BM25 over all of a skill's text. Chinese is split into pairs, to be fair to it."""

    K1, B = 1.2, 0.75

    def __init__(self, texts: dict[str, str]) -> None:
        self.counts = {name: Counter(self.split(text)) for name, text in texts.items()}
        self.holders = Counter(word for counts in self.counts.values() for word in counts)
        self.usual = sum(counts.total() for counts in self.counts.values()) / len(texts)

    @staticmethod
    def split(text: str) -> list[str]:
        return re.findall("[a-z0-9]+", text.lower()) + re.findall("(?=([一-鿿]{2}))", text)

    def best(self, query: str) -> list[str]:
        scores = {name: self.score(self.split(query), own) for name, own in self.counts.items()}
        return sorted(filter(scores.get, scores), key=lambda name: -scores[name])[:TOP]

    def score(self, words: list[str], counts: Counter[str]) -> float:
        damping = self.K1 * (1 - self.B + self.B * counts.total() / self.usual)
        return sum(self.rarity(word) * counts[word] / (counts[word] + damping) for word in words)

    def rarity(self, word: str) -> float:
        holders = self.holders[word]
        return math.log(1 + (len(self.counts) - holders + 0.5) / (holders + 0.5))


def read_queries() -> dict[str, list[tuple[str, set[str]]]]:
    groups, group = defaultdict(list), ""
    for line in Path(__file__).with_name("search_queries.txt").read_text("utf-8").splitlines():
        if line.startswith("["):
            group = line.strip("[]")
        elif " | " in line:
            query, answers = line.split(" | ")
            groups[group].append((query, set(answers.split())))
    return groups


def load(hub: Hub, folder: Path, model: str) -> None:
    hub.server.kill()
    hub.server.wait()
    hub.env["WISHUB_EMBEDDINGS_MODEL"] = model
    hub.start()
    with ZipFile(buffer := io.BytesIO(), "w") as archive:
        for path in sorted(folder.rglob("SKILL.md")):
            archive.write(path, path.relative_to(folder))
    hub.http.post("/skills/import", content=buffer.getvalue(), timeout=300).raise_for_status()
    while (status := hub.get("/search/status"))["waiting"] or status["state"] != "ready":
        if status["state"] in ("off", "failing"):
            raise SystemExit(f"Search by meaning is {status['state']}.")
        time.sleep(0.5)


def ask(hub: Hub, index_type: str, query: str) -> list[str]:
    asked = urlencode({"query": query, "index_type": index_type, "limit": TOP})
    page = hub.get(f"/wisunits/search?{asked}")
    if page["index_type"] != index_type:
        raise SystemExit("The model was too slow, and search fell back to words.")
    return [item["name"] for item in page["items"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="")
    options = parser.parse_args()
    found = [each.skill for each in skills.read(options.folder) if each.skill]
    texts = {skill.name: f"{skill.name} {skill.description} {skill.body}" for skill in found}
    groups = read_queries()
    groups["All"] = [query for queries in groups.values() for query in queries]
    if missing := {name for _query, answers in groups["All"] for name in answers} - set(texts):
        raise SystemExit(f"The folder lacks these skills: {', '.join(sorted(missing))}")

    with running(production=False) as hub:
        load(hub, options.folder, options.model)
        ways: dict[str, Callable[[str], list[str]]] = {
            "Plain BM25": PlainBM25(texts).best,
            "Words": partial(ask, hub, "fulltext"),
            "Meaning": partial(ask, hub, "vector"),
            "Words and meaning": partial(ask, hub, "hybrid"),
        }
        print(f"{len(texts)} skills. Queries with a right answer among the first {TOP}:")
        print(" | ".join(["Queries", *ways]))
        for group, queries in groups.items():
            right = [
                sum(not answers.isdisjoint(best(query)) for query, answers in queries)
                for best in ways.values()
            ]
            shares = [f"{count / len(queries):.2f} ({count})" for count in right]
            print(" | ".join([f"{group} ({len(queries)})", *shares]))
        for pair in hub.get("/duplicates?limit=100")["items"]:
            names = pair["older"]["name"], pair["newer"]["name"]
            print("Flagged:", *names, pair["kind"], pair["similarity"])


if __name__ == "__main__":
    main()
