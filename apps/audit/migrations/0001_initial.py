import django.utils.timezone
from django.db import migrations, models

import apps.core.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="ChainHead",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("position", models.PositiveBigIntegerField(default=0)),
                (
                    "hash",
                    models.CharField(
                        default="0000000000000000000000000000000000000000000000000000000000000000",
                        max_length=64,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now),
                ),
                ("kind", models.CharField(max_length=64)),
                ("actor_type", models.CharField(max_length=16)),
                ("actor", models.CharField(max_length=150)),
                ("subject_type", models.CharField(max_length=32)),
                ("subject_id", models.CharField(max_length=150)),
                ("agent_id", models.CharField(blank=True, max_length=100)),
                ("run_id", models.UUIDField(blank=True, null=True)),
                ("seq", models.PositiveIntegerField(blank=True, null=True)),
                ("data", apps.core.fields.ExactJSONField(default=dict)),
                ("position", models.PositiveBigIntegerField(blank=True, null=True, unique=True)),
                ("hash", models.CharField(blank=True, max_length=64)),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("position", None)), fields=["id"], name="event_unsealed"
                    ),
                    models.Index(fields=["kind", "id"], name="event_kind"),
                    models.Index(fields=["actor", "id"], name="event_actor"),
                    models.Index(fields=["agent_id", "id"], name="event_agent"),
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("run_id", "seq"), name="event_run_seq")
                ],
            },
        ),
    ]
