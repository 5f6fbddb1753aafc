"""Gate two ordinary functions. The read runs alone once verified; the delete waits for a person.

export WISHUB_KEY=...   # from the hub's connect screen
python examples/tidy_notes.py
"""

import tempfile
from pathlib import Path

from wishub.client import Hub, Refused

hub = Hub()


@hub.tool(read_only=True, open_world=False)
def read_note(path: Path) -> str:
    """Read a note."""
    return path.read_text()


@hub.tool(destructive=True, open_world=False)
def delete_note(path: Path) -> str:
    """Delete a note for good."""
    path.unlink()
    return f"Deleted {path.name}."


def tidy(folder: Path) -> None:
    with hub.run("Tidy the notes") as run:
        run.step("Look for empty notes")
        empty = [note for note in sorted(folder.iterdir()) if not read_note(note).strip()]

        run.step("Delete them", progress=0.5)
        for note in empty:
            try:
                print(run.bind(delete_note, rationale="The note is empty.")(note))
            except Refused as refusal:
                print(refusal)

        for message in run.take_messages():
            print(message)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "shopping.txt").write_text("Tea\nRice\n")
        Path(scratch, "untitled.txt").write_text("\n")
        tidy(Path(scratch))
