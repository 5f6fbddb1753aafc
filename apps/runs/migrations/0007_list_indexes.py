from typing import Any

from django.db import migrations, models
from django.db.models.deletion import PROTECT


def _without_index(column: str, index: str, to: str, related_name: str) -> migrations.RunSQL:
    """SQLite would copy the whole table for an `AlterField`."""
    field: Any = models.ForeignKey(
        to, PROTECT, blank=True, db_index=False, null=True, related_name=related_name
    )
    return migrations.RunSQL(
        f"DROP INDEX {index}",
        f"CREATE INDEX {index} ON runs_action ({column}_id)",
        state_operations=[migrations.AlterField("action", column, field)],
    )


class Migration(migrations.Migration):
    dependencies = [("runs", "0006_reserving")]

    operations = [
        _without_index("approval", "runs_action_approval_id_f95d89b8", "approvals.approval", "+"),
        _without_index("undoes", "runs_action_undoes_id_7ab66c52", "runs.action", "undos"),
        migrations.AddIndex(
            "action",
            models.Index(
                condition=models.Q(undoes__isnull=False), fields=["undoes"], name="action_undoes"
            ),
        ),
        migrations.AddIndex(
            "action",
            models.Index(
                condition=models.Q(approval__isnull=False),
                fields=["approval"],
                name="action_approval",
            ),
        ),
        migrations.AddIndex(
            "action",
            models.Index(
                condition=models.Q(approval__isnull=False),
                fields=["agent", "tool", "created_at"],
                name="action_asked",
            ),
        ),
        migrations.AddIndex(
            "run", models.Index(fields=["status", "created_at", "agent"], name="run_listed")
        ),
        migrations.RemoveIndex("run", "run_conversation"),
        migrations.AddIndex(
            "run",
            models.Index(fields=["agent", "conversation", "created_at"], name="run_conversation"),
        ),
    ]
