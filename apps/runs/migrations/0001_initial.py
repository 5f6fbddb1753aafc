import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import apps.core.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("agents", "0001_initial"),
        ("approvals", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Halt",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("agent_id", models.CharField(blank=True, max_length=100, unique=True)),
                ("thrown_by", models.CharField(max_length=150)),
                ("reason", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "ordering": ["agent_id"],
            },
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("title", models.CharField(max_length=200)),
                ("task_type", models.CharField(default="general", max_length=100)),
                ("key", models.CharField(blank=True, max_length=200)),
                ("conversation", models.CharField(blank=True, max_length=200)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("running", "Running"),
                            ("paused", "Paused"),
                            ("taken_over", "Taken over"),
                            ("succeeded", "Succeeded"),
                            ("failed", "Failed"),
                            ("stopped", "Stopped"),
                        ],
                        default="running",
                        max_length=16,
                    ),
                ),
                ("changed_by", models.CharField(blank=True, max_length=150)),
                ("changed_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("reason", models.TextField(blank=True)),
                ("acknowledged", models.BooleanField(default=True)),
                ("blocks_conversation", models.BooleanField(default=False)),
                ("rolled_back", models.BooleanField(default=False)),
                ("halted", models.BooleanField(default=False)),
                ("taken_over_at", models.DateTimeField(blank=True, null=True)),
                ("flagged", models.TextField(blank=True)),
                ("memory", models.JSONField(blank=True, default=dict)),
                ("sealed_secrets", models.TextField(blank=True)),
                ("watched_until", models.DateTimeField(blank=True, null=True)),
                ("step", models.CharField(blank=True, max_length=300)),
                ("progress", models.FloatField(blank=True, null=True)),
                ("plan", models.JSONField(blank=True, default=list)),
                ("output", apps.core.fields.ExactJSONField(blank=True, null=True)),
                ("summary", models.CharField(blank=True, max_length=200)),
                ("last_seq", models.PositiveIntegerField(default=0)),
                ("has_messages", models.BooleanField(default=False)),
                ("has_contested", models.BooleanField(default=False)),
                (
                    "created_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now),
                ),
                ("active_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="runs",
                        to="agents.agent",
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="runs",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name": "run",
                "verbose_name_plural": "runs",
                "ordering": ["-created_at"],
            },
        ),
        migrations.CreateModel(
            name="Question",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=200)),
                ("digest", models.CharField(max_length=64)),
                ("text", models.TextField()),
                ("options", models.JSONField(blank=True, default=list)),
                (
                    "approval",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="approvals.approval",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="questions",
                        to="runs.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Message",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("feedback", "Feedback"),
                            ("call", "Call"),
                            ("hand_back", "Hand Back"),
                            ("undo", "Undo"),
                        ],
                        max_length=16,
                    ),
                ),
                ("author", models.CharField(max_length=150)),
                ("content", apps.core.fields.ExactJSONField()),
                ("sealed_content", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("sent", models.BooleanField(default=False)),
                ("acknowledged_at", models.DateTimeField(blank=True, null=True)),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="messages",
                        to="runs.run",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Action",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("key", models.CharField(max_length=200)),
                ("tool", models.CharField(max_length=200)),
                ("request_digest", models.CharField(max_length=64)),
                ("arguments", apps.core.fields.ExactJSONField()),
                ("sealed_arguments", models.TextField(blank=True)),
                ("summary", models.CharField(blank=True, max_length=200)),
                ("original_arguments", apps.core.fields.ExactJSONField(blank=True, null=True)),
                ("called_by", models.CharField(blank=True, max_length=150)),
                (
                    "estimated_cost",
                    models.DecimalField(blank=True, decimal_places=6, max_digits=16, null=True),
                ),
                ("confidence", models.FloatField(blank=True, null=True)),
                ("rationale", models.TextField(blank=True)),
                ("declared_risk", apps.core.fields.ExactJSONField(default=dict)),
                ("sealed_paths", models.TextField(blank=True)),
                (
                    "priority",
                    models.CharField(
                        choices=[
                            ("urgent", "Urgent"),
                            ("high", "High"),
                            ("normal", "Normal"),
                            ("low", "Low"),
                        ],
                        default="normal",
                        max_length=16,
                    ),
                ),
                ("timeout_seconds", models.FloatField(blank=True, null=True)),
                ("fingerprint", models.CharField(blank=True, max_length=64)),
                ("call_class", models.CharField(blank=True, max_length=300)),
                ("level", models.CharField(blank=True, max_length=16)),
                ("risk", apps.core.fields.ExactJSONField(default=dict)),
                ("verdict", apps.core.fields.ExactJSONField(default=dict)),
                ("contested", models.CharField(blank=True, max_length=16)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "Waiting"),
                            ("approved", "Approved"),
                            ("executing", "Executing"),
                            ("succeeded", "Succeeded"),
                            ("failed", "Failed"),
                            ("unknown", "Outcome unknown"),
                            ("rejected", "Rejected"),
                            ("expired", "Expired"),
                            ("cancelled", "Cancelled"),
                            ("denied", "Denied"),
                        ],
                        default="pending",
                        max_length=16,
                    ),
                ),
                ("decided_by", models.CharField(blank=True, max_length=150)),
                ("comment", models.TextField(blank=True)),
                ("claim", models.CharField(blank=True, max_length=200)),
                ("claim_by", models.DateTimeField(blank=True, null=True)),
                ("output", apps.core.fields.ExactJSONField(blank=True, null=True)),
                ("preview", models.CharField(blank=True, max_length=200)),
                ("error", models.TextField(blank=True)),
                ("undo", apps.core.fields.ExactJSONField(blank=True, null=True)),
                ("sealed_result", models.TextField(blank=True)),
                ("output_truncated", models.BooleanField(default=False)),
                (
                    "cost",
                    models.DecimalField(blank=True, decimal_places=6, max_digits=16, null=True),
                ),
                (
                    "created_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now),
                ),
                ("started_at", models.DateTimeField(blank=True, null=True)),
                ("finished_at", models.DateTimeField(blank=True, null=True)),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="actions",
                        to="agents.agent",
                    ),
                ),
                (
                    "approval",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="approvals.approval",
                    ),
                ),
                (
                    "undoes",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="undos",
                        to="runs.action",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="actions",
                        to="runs.run",
                    ),
                ),
            ],
            options={
                "verbose_name": "action",
                "verbose_name_plural": "actions",
            },
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["agent", "created_at"], name="run_agent"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["status", "changed_at"], name="run_status"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["agent", "conversation"], name="run_conversation"),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(("key", ""), _negated=True),
                fields=("agent", "key"),
                name="run_key",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(
                    models.Q(("conversation", ""), _negated=True),
                    ("status__in", ["running", "paused", "taken_over"]),
                ),
                fields=("agent", "conversation"),
                name="run_one_open_per_conversation",
            ),
        ),
        migrations.AddConstraint(
            model_name="question",
            constraint=models.UniqueConstraint(fields=("run", "key"), name="question_key"),
        ),
        migrations.AddIndex(
            model_name="action",
            index=models.Index(fields=["run", "created_at"], name="action_run"),
        ),
        migrations.AddIndex(
            model_name="action",
            index=models.Index(fields=["run", "request_digest", "contested"], name="action_repeat"),
        ),
        migrations.AddIndex(
            model_name="action",
            index=models.Index(fields=["agent", "tool", "created_at"], name="action_tool"),
        ),
        migrations.AddIndex(
            model_name="action",
            index=models.Index(fields=["status", "created_at"], name="action_status"),
        ),
        migrations.AddConstraint(
            model_name="action",
            constraint=models.UniqueConstraint(fields=("run", "key"), name="action_key"),
        ),
    ]
