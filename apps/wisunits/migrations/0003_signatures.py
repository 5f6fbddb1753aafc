import hashlib
import json
from typing import Any

from django.db import migrations, models


def hash_stored_versions(apps: Any, schema_editor: Any) -> None:
    """They stay unsigned. Only an admin can vouch for them, with `wishub skill sign`."""
    versions = apps.get_model("wisunits", "Version").objects
    for pk in list(versions.values_list("pk", flat=True)):
        document, files = versions.values_list("document", "files").get(pk=pk)
        listed = {
            path: {"executable": entry["executable"], "sha256": entry["sha256"]}
            for path, entry in files.items()
        }
        content = {"document": document, "files": listed}
        text = json.dumps(content, sort_keys=True, separators=(",", ":"))
        digest = hashlib.sha256(text.encode()).hexdigest()
        versions.filter(pk=pk).update(audit_hash=f"sha256:{digest}")


class Migration(migrations.Migration):
    dependencies = [("wisunits", "0002_trials")]

    operations = [
        migrations.AddField("version", "audit_hash", models.CharField(blank=True, max_length=71)),
        migrations.AddField("version", "signature", models.CharField(blank=True, max_length=128)),
        migrations.AddField("version", "public_key", models.CharField(blank=True, max_length=64)),
        migrations.AddField("version", "signed_at", models.DateTimeField(blank=True, null=True)),
        migrations.RunPython(hash_stored_versions, migrations.RunPython.noop),
    ]
