from typing import Any

from django.db import migrations


def make_types(apps: Any, schema_editor: Any) -> None:
    names = set(apps.get_model("agents", "Agent").objects.values_list("type", flat=True))
    kind = apps.get_model("agents", "AgentType")
    kind.objects.bulk_create([kind(pk=name) for name in names], ignore_conflicts=True)


class Migration(migrations.Migration):
    dependencies = [("agents", "0003_types")]

    operations = [migrations.RunPython(make_types, migrations.RunPython.noop)]
