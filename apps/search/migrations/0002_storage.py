from typing import Any

from django.db import migrations


def tune(apps: Any, editor: Any) -> None:
    if editor.connection.vendor == "postgresql":
        # Hashes hardly shrink, and unpacking them would take much of a search.
        editor.execute("ALTER TABLE search_entry ALTER terms SET STORAGE EXTERNAL")
        editor.execute("ALTER TABLE search_page ALTER postings SET STORAGE EXTERNAL")
        editor.execute("ALTER TABLE search_page SET (toast_tuple_target = 8160)")
        # Starting a parallel worker takes longer than a whole search.
        editor.execute("ALTER TABLE search_page SET (parallel_workers = 0)")


class Migration(migrations.Migration):
    dependencies = [("search", "0001_initial")]

    operations = [migrations.RunPython(tune, migrations.RunPython.noop)]
