from dataclasses import replace

from apps.backups import archive


def rewrite(path, change=lambda records: records, **header):
    """As someone with the secret key could: the checksums of the result are right."""
    with path.open("rb") as file:
        reader = archive.Reader(file)
        records = list(reader.records())
    with path.open("wb") as file, archive.writing(file, replace(reader.header, **header)) as writer:
        for record in change(records):
            writer.add(record)
