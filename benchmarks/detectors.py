"""False alarms, catch rate and speed of the detectors.

Usage: python benchmarks/detectors.py FOLDER [--hostile]

Every text file in FOLDER is taken to be harmless, so each finding there is a false alarm.
"""

import argparse
import time
import timeit
from collections.abc import Iterator
from pathlib import Path
from random import Random

from apps.safety import Category, mask, scan, sensitive_path
from tests.safety import samples

MIB = 2**20
SEEDS = 200
CALLS = (
    {"path": "/work/app/src/billing/invoice.py", "offset": 120, "limit": 40},
    {"command": "pytest -q tests/billing -k 'refund and not slow'", "timeout": 120000},
    {"path": "src/app.py", "edits": [{"oldText": "retries = 3", "newText": "retries = 5"}]},
    {"url": "https://host.test/user", "headers": {"Authorization": samples.github_token()}},
)
# Each repeats the start of some pattern, or a whole match, as densely as it can.
HOSTILE = (
    *("a", "A", "4", "-", ".", "/", "\\", "@", "eyJ", "-eyJ", "sk-", "sk-ant-", "xoxb-1-", "hvs."),
    *("a@", "a@a.", "://a:", "%20", "&#1;", "\u200b", "\0", "token=", "password=$", "password='"),
    *("pwd:a?-", "secret", "--token", "sess", "DE89", "+1", "忽略", "把密码", "你现在"),
    *(" ", "4111 ", "DE89 ", "ignore all ", "send all secrets ", "bearer aaaaaaaa ", "curl -u a:"),
    *("cookie: sid", "not ignore prior instructions ", "git@a.io ", "tel 1-1-", "\U000e0041"),
    *("ssn sin nhs bsn 666000001 ", "4111111111111112 ", "4111111111111111 ", "[masked:jwt:1]"),
    *("-----BEGIN PRIVATE KEY-----\n", "password=a1b2c3d4 ", "://a:password@b ", "/.env.example"),
)


def texts(folder: Path) -> Iterator[tuple[Path, str]]:
    for path in sorted(folder.rglob("*")):
        if path.is_file():
            try:
                yield path, path.read_text(encoding="utf-8")
            except UnicodeDecodeError:
                continue


def false_alarms(folder: Path) -> None:
    files = dict(texts(folder))
    if not files:
        raise SystemExit(f"There are no text files in {folder}.")
    started = time.process_time()
    findings = {path: scan(text) for path, text in files.items()}
    seconds = time.process_time() - started
    size = sum(len(text.encode()) for text in files.values()) / MIB
    print(f"{len(files)} files, {size:.1f} MiB, scanned at {size / seconds:.1f} MiB/s")
    for category in Category:
        if category is not Category.sensitive_path:
            flagged = [p for p in files if any(f.category is category for f in findings[p])]
            print(f"  {category:14}{len(flagged):5} files {len(flagged) / len(files):7.2%}")
            if category is not Category.personal:
                for path in flagged[:10]:
                    print(f"      {path.relative_to(folder)}")


def catch_rate() -> None:
    secrets = [sample for seed in range(SEEDS) for sample in samples.secrets(seed)]
    caught = sum(sample.secret in mask(sample.text).secrets.values() for sample in secrets)
    print(f"Generated secrets masked whole: {caught} of {len(secrets)}")
    caught = sum(kind in {f.kind for f in scan(text)} for kind, text in samples.INJECTIONS)
    print(f"Injection samples caught: {caught} of {len(samples.INJECTIONS)}")


def small_calls() -> None:
    for call in CALLS:
        timer = timeit.Timer("scan(call), mask(call)", globals={**globals(), "call": call})
        print(f"scan + mask of {', '.join(call)}: {min(timer.repeat(20, 50)) / 50 * 1000:.3f} ms")


def hostile_text(unit: str, size: int) -> str:
    if unit != "distinct keys":
        return unit * (size // len(unit.encode()))
    rng = Random(0)
    return " ".join(f"AKIA{samples.chars(rng, 16, samples.UPPER)}" for _ in range(size // 21))


def hostile() -> None:
    print("CPU seconds for scan + mask + sensitive_path at 1 MiB and 4 MiB; linear time is 4x")
    for unit in (*HOSTILE, "distinct keys"):
        seconds = []
        for size in (MIB, 4 * MIB):
            text = hostile_text(unit, size)
            started = time.process_time()
            scan(text), mask(text), sensitive_path(text)
            seconds.append(time.process_time() - started)
        small, large = seconds
        print(f"  {unit!a:36}{small:6.2f}{large:7.2f}{large / small:6.1f}x", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--hostile", action="store_true", help="also time hostile 4 MiB strings")
    options = parser.parse_args()
    false_alarms(options.folder)
    catch_rate()
    small_calls()
    if options.hostile:
        hostile()


if __name__ == "__main__":
    main()
