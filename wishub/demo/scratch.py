"""The demo agents' files: a folder with duplicates and old logs, and made-up invoices."""

import os
import random
import secrets
import shutil
import time
from datetime import UTC, datetime
from pathlib import Path

MARKER = ".wishub-demo"
DAY = 24 * 3600

REPORT = """\
# Quarterly report

Orders rose from 1,840 to 2,115. Returns stayed at 3%.
The new warehouse cut the median delivery time from four days to three.
"""
PRICES = """\
item,unit,price
Notebook A5,each,4.20
Notebook A4,each,6.80
Pencil HB,box of 12,3.50
Desk lamp,each,29.00
"""
CHECKLIST = """\
# Release checklist

- [ ] Run the tests
- [ ] Update the changelog
- [ ] Tag the release
- [ ] Tell the support team
"""

# Path, text, age in days. The draft looks like a copy by its name and is not one.
DOCUMENTS = [
    ("README.md", "# Shared folder\n\nReports, price lists and the logs of nightly jobs.\n", 120),
    ("reports/quarterly-report.md", REPORT, 21),
    ("reports/quarterly-report (copy).md", REPORT, 14),
    ("reports/quarterly-report-draft.md", REPORT.replace("2,115", "about 2,100"), 26),
    ("data/prices.csv", PRICES, 40),
    ("downloads/prices (1).csv", PRICES, 9),
    ("notes/release-checklist.md", CHECKLIST, 33),
    ("downloads/release-checklist.md", CHECKLIST, 5),
]
LOGS = [("backup", 94), ("import", 61), ("backup", 1)]


def fill(folder: Path) -> None:
    """Create the folder, or put it back as it was. Refuses to wipe one that it did not make."""
    if folder.is_symlink():
        raise FileExistsError(f"{folder} is a symbolic link, so it is not the demo's own folder.")
    folder.mkdir(parents=True, exist_ok=True)
    entries = list(folder.iterdir())
    if entries and not (folder / MARKER).is_file():
        raise FileExistsError(f"{folder} holds files that the demo did not make.")
    # The marker goes in first and stays, so that an interrupted fill can be repeated.
    (folder / MARKER).write_text("The WisHub demo empties this folder each time it starts.\n")
    for entry in entries:
        if entry.is_dir() and not entry.is_symlink():
            shutil.rmtree(entry)
        elif entry.name != MARKER:
            entry.unlink()

    now = time.time()
    for name, text, age in DOCUMENTS:
        _write(folder / name, text, now - age * DAY)
    for job, age in LOGS:
        moment = now - age * DAY
        day = datetime.fromtimestamp(moment, UTC).date()
        text = f"{day} 02:00:00 INFO {job} started\n{day} 02:03:41 INFO {job} finished\n"
        _write(folder / "logs" / f"{job}-{day}.log", text, moment)


def invoice_name() -> str:
    return f"invoice-{secrets.token_hex(4)}.txt"


def add_invoice(folder: Path, name: str) -> Path:
    """Put an invoice from the last three years into the folder's inbox."""
    day = datetime.fromtimestamp(time.time() - random.randrange(3 * 365) * DAY, UTC).date()
    item, _, price = random.choice(PRICES.splitlines()[1:]).split(",")
    amount = random.randint(2, 40)
    path = folder / "inbox" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8") as file:
        file.write(f"Sample invoice\nDate: {day}\nItem: {amount} x {item}\n")
        file.write(f"Total: {amount * float(price):.2f}\n")
    return path


def _write(path: Path, text: str, modified: float) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8")
    os.utime(path, (modified, modified))
