"""Importing many skills with the real command, beside a loop that reads, hashes and parses them.

python -m benchmarks.skill_import [--skills 2000] [--from FOLDER] [--local] [--production]
"""

import argparse
import hashlib
import json
import random
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import yaml

from apps import skills
from benchmarks.hub import running

WISHUB = str(Path(sys.executable).with_name("wishub"))
SECONDS, TIMES = 30, 10


def generated(count: int) -> list[skills.Skill]:
    """Each about 8 KB, the size of a typical published skill."""
    dice = random.Random(0)
    words = ["".join(dice.choices("etaoinshrdlucmfw", k=dice.randint(2, 9))) for _ in range(20_000)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]

    def make(number: int) -> skills.Skill:
        text = dice.choices(words, weights, k=1230)
        body = "\n\n".join(" ".join(text[at : at + 40]) + "." for at in range(30, len(text), 40))
        return skills.Skill(f"skill-{number}", " ".join(text[:30]), f"# Skill {number}\n\n{body}")

    return [make(number) for number in range(count)]


def copied(source: Path, count: int) -> list[skills.Skill]:
    """The source's skills over and over. A last line keeps any two from being the same."""
    real = [found.skill for found in skills.read(source) if found.skill]
    return [
        replace(skill, name=f"{skill.name[:50].rstrip('-')}-{n}", body=f"{skill.body}\n\nCopy {n}.")
        for n, skill in enumerate(islice(cycle(real), count))
    ]


def write(folder: Path, made: list[skills.Skill]) -> None:
    for skill in made:
        files = {skills.MANIFEST: skills.File(skills.render(skill))} | skill.files
        for path, file in files.items():
            (folder / skill.name / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / skill.name / path).write_bytes(file.data)


def plain_loop(folder: Path) -> float:
    started = time.perf_counter()
    for path in folder.rglob("*"):
        if path.is_file():
            data = path.read_bytes()
            hashlib.sha256(data).hexdigest()
            if path.name == skills.MANIFEST and path.parent.parent == folder:
                yaml.safe_load(data.decode().split("---", 2)[1])
    return time.perf_counter() - started


def timed_import(folder: Path, env: dict[str, str], status: str, count: int) -> float:
    started = time.perf_counter()
    command = [WISHUB, "skill", "import", str(folder), "--json"]
    done = subprocess.run(command, env=env, stdout=subprocess.PIPE, check=False)
    seconds = time.perf_counter() - started
    if done.returncode or json.loads(done.stdout)[status] != count:
        raise SystemExit(f"Not all skills were {status}: {done.stdout[:500]!r}")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--skills", type=int, default=2000)
    parser.add_argument("--from", dest="source", type=Path, help="Copy these skills.")
    parser.add_argument("--local", action="store_true", help="Import without a key, not by HTTP.")
    parser.add_argument("--production", action="store_true")
    options = parser.parse_args()
    count = options.skills
    with tempfile.TemporaryDirectory() as name, running(production=options.production) as hub:
        folder = Path(name)
        write(folder, copied(options.source, count) if options.source else generated(count))
        key = hub.http.headers["Authorization"].removeprefix("Bearer ")
        env = hub.env | ({} if options.local else {"WISHUB_URL": hub.url, "WISHUB_KEY": key})
        floor = plain_loop(folder)
        first = timed_import(folder, env, "imported", count)
        second = timed_import(folder, env, "unchanged", count)
    print(f"{count:,} skills")
    for label, seconds in ("plain loop", floor), ("first import", first), ("second import", second):
        print(f"{label:14} {seconds:6.2f} s {seconds / floor:6.1f}x")
    if first >= SECONDS and first > TIMES * floor:
        raise SystemExit(f"The import took over {SECONDS} s and over {TIMES} times the plain loop.")


if __name__ == "__main__":
    main()
