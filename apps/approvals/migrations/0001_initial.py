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
            name="Approval",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("kind", models.CharField(max_length=32)),
                ("subject_id", models.CharField(max_length=150)),
                ("run_id", models.UUIDField(blank=True, db_index=True, null=True)),
                ("title", models.CharField(max_length=300)),
                ("summary", models.CharField(blank=True, max_length=200)),
                ("record", models.JSONField(blank=True, default=dict)),
                ("likeness", models.CharField(blank=True, max_length=64)),
                (
                    "audience",
                    models.CharField(
                        choices=[("operator", "Confirmation"), ("approver", "Full approval")],
                        max_length=16,
                    ),
                ),
                ("stages", models.JSONField(blank=True, default=list)),
                ("stage", models.PositiveSmallIntegerField(default=0)),
                ("owner", models.CharField(blank=True, max_length=150)),
                ("escalation_group", models.CharField(blank=True, max_length=100)),
                ("group", models.CharField(blank=True, max_length=100)),
                ("excluded", models.CharField(blank=True, max_length=150)),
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
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("approved", "Approved"),
                            ("rejected", "Rejected"),
                            ("expired", "Expired"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="pending",
                        max_length=16,
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=1)),
                (
                    "created_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now),
                ),
                ("deadline", models.DateTimeField()),
                ("escalated", models.BooleanField(default=False)),
                ("edited", models.BooleanField(default=False)),
                ("decided_by", models.CharField(blank=True, max_length=150)),
                ("decided_at", models.DateTimeField(blank=True, null=True)),
                ("comment", models.TextField(blank=True)),
                ("sealed_comment", models.TextField(blank=True)),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="approvals",
                        to="agents.agent",
                    ),
                ),
            ],
            options={
                "verbose_name": "request",
                "verbose_name_plural": "requests",
                "ordering": ["-created_at"],
            },
        ),
        migrations.CreateModel(
            name="Vote",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("voter", models.CharField(max_length=150)),
                ("stage", models.PositiveSmallIntegerField()),
                ("comment", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "approval",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="votes",
                        to="approvals.approval",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.AddIndex(
            model_name="approval",
            index=models.Index(fields=["status", "deadline"], name="approval_due"),
        ),
        migrations.AddIndex(
            model_name="approval",
            index=models.Index(fields=["agent", "status"], name="approval_agent"),
        ),
        migrations.AddConstraint(
            model_name="approval",
            constraint=models.UniqueConstraint(
                condition=models.Q(("status", "pending")),
                fields=("kind", "subject_id"),
                name="approval_one_open_per_subject",
            ),
        ),
        migrations.AddConstraint(
            model_name="vote",
            constraint=models.UniqueConstraint(fields=("approval", "voter"), name="vote_once"),
        ),
    ]
