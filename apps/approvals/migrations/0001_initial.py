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
                ("likeness", models.CharField(blank=True, max_length=64)),
                (
                    "audience",
                    models.CharField(
                        choices=[("operator", "Confirmation"), ("approver", "Full approval")],
                        max_length=16,
                    ),
                ),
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
                "indexes": [
                    models.Index(fields=["status", "deadline"], name="approval_due"),
                    models.Index(fields=["agent", "status"], name="approval_agent"),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("status", "pending")),
                        fields=("kind", "subject_id"),
                        name="approval_one_open_per_subject",
                    )
                ],
            },
        ),
    ]
