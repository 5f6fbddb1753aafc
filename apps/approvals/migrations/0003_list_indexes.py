from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("agents", "0005_access"),
        ("approvals", "0002_without_agent"),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="approval",
            name="approval_agent",
        ),
        migrations.AlterField(
            model_name="approval",
            name="run_id",
            field=models.UUIDField(blank=True, null=True),
        ),
        migrations.AddIndex(
            model_name="approval",
            index=models.Index(fields=["run_id", "status"], name="approval_run"),
        ),
        migrations.AddIndex(
            model_name="approval",
            index=models.Index(fields=["agent", "status", "created_at"], name="approval_agent"),
        ),
        migrations.AddIndex(
            model_name="approval",
            index=models.Index(fields=["agent", "created_at"], name="approval_agent_time"),
        ),
        migrations.AddIndex(
            model_name="approval",
            index=models.Index(
                condition=models.Q(("status", "pending"), _negated=True),
                fields=["status", "created_at"],
                name="approval_decided",
            ),
        ),
        migrations.AddIndex(
            model_name="approval",
            index=models.Index(
                condition=models.Q(("kind", "action"), _negated=True),
                fields=["kind", "created_at"],
                name="approval_kind",
            ),
        ),
    ]
