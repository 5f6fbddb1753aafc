import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import apps.core.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Agent",
            fields=[
                ("id", models.CharField(max_length=100, primary_key=True, serialize=False)),
                ("name", models.CharField(max_length=200)),
                ("type", models.CharField(max_length=100)),
                ("capabilities", models.JSONField(blank=True, default=list)),
                ("max_concurrent_tasks", models.PositiveIntegerField(default=1)),
                ("may_name_owner", models.BooleanField(default=False)),
                ("task_types", models.JSONField(blank=True, default=list)),
                ("workspaces", models.JSONField(blank=True, default=list)),
                (
                    "level",
                    models.CharField(
                        choices=[
                            ("approve", "Approve"),
                            ("supervise", "Supervise"),
                            ("confirm", "Confirm"),
                            ("auto", "Auto"),
                        ],
                        default="approve",
                        max_length=16,
                    ),
                ),
                ("observe", models.BooleanField(default=False)),
                ("is_active", models.BooleanField(default=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="agents",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name": "agent",
                "verbose_name_plural": "agents",
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="AgentKey",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("name", models.CharField(blank=True, max_length=100)),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("hint", models.CharField(max_length=12)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("expires_at", models.DateTimeField(blank=True, null=True)),
                ("revoked_at", models.DateTimeField(blank=True, null=True)),
                ("last_used_at", models.DateTimeField(blank=True, null=True)),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="keys",
                        to="agents.agent",
                    ),
                ),
            ],
            options={
                "verbose_name": "key",
                "verbose_name_plural": "keys",
                "ordering": ["-created_at"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Tool",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                ("definition", apps.core.fields.ExactJSONField()),
                ("sealed_definition", models.TextField(blank=True)),
                ("fingerprint", models.CharField(max_length=64)),
                ("announced_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("verified_by", models.CharField(blank=True, max_length=150)),
                ("verified_at", models.DateTimeField(blank=True, null=True)),
                ("overrides", models.JSONField(blank=True, default=dict)),
                ("auto_classes", models.JSONField(blank=True, default=list)),
                (
                    "last_verified_definition",
                    apps.core.fields.ExactJSONField(blank=True, null=True),
                ),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tools",
                        to="agents.agent",
                    ),
                ),
            ],
            options={
                "verbose_name": "tool",
                "verbose_name_plural": "tools",
                "ordering": ["name"],
                "constraints": [
                    models.UniqueConstraint(fields=("agent", "name"), name="tool_name")
                ],
            },
        ),
    ]
