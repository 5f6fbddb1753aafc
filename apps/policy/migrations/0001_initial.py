import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("agents", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Rule",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("name", models.CharField(max_length=200, unique=True)),
                (
                    "effect",
                    models.CharField(
                        choices=[
                            ("allow", "Allow"),
                            ("confirm", "Confirm"),
                            ("approve", "Full approval"),
                            ("deny", "Deny"),
                        ],
                        max_length=16,
                    ),
                ),
                ("tool", models.CharField(blank=True, max_length=200)),
                ("agent_id", models.CharField(blank=True, max_length=100)),
                ("task_type", models.CharField(blank=True, max_length=100)),
                ("condition", models.TextField(blank=True)),
                ("stages", models.JSONField(blank=True, default=list)),
                ("escalation_group", models.CharField(blank=True, max_length=100)),
                ("enabled", models.BooleanField(default=True)),
                ("changed_by", models.CharField(max_length=150)),
                ("changed_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "verbose_name": "rule",
                "verbose_name_plural": "rules",
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="RuleBook",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("stamp", models.UUIDField(default=uuid.uuid4)),
            ],
        ),
        migrations.CreateModel(
            name="Grant",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("tool", models.CharField(max_length=200)),
                ("fingerprint", models.CharField(blank=True, max_length=64)),
                ("call_class", models.CharField(blank=True, max_length=300)),
                ("class_digest", models.CharField(max_length=64)),
                ("max_risk", models.PositiveSmallIntegerField()),
                ("triggers", models.JSONField(blank=True, default=list)),
                ("max_cost", models.DecimalField(decimal_places=6, max_digits=16)),
                ("run_id", models.UUIDField(blank=True, db_index=True, null=True)),
                ("expires_at", models.DateTimeField(blank=True, null=True)),
                ("approval_id", models.UUIDField()),
                ("granted_by", models.CharField(max_length=150)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("revoked_by", models.CharField(blank=True, max_length=150)),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="grants",
                        to="agents.agent",
                    ),
                ),
            ],
            options={
                "verbose_name": "grant",
                "verbose_name_plural": "grants",
                "ordering": ["-created_at"],
                "indexes": [
                    models.Index(fields=["agent", "tool", "expires_at"], name="grant_tool")
                ],
            },
        ),
    ]
