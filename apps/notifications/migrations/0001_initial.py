import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("approvals", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Channel",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("name", models.CharField(max_length=100)),
                (
                    "kind",
                    models.CharField(
                        choices=[("email", "E-mail"), ("chat", "Chat"), ("webhook", "Webhook")],
                        max_length=16,
                    ),
                ),
                ("sealed", models.TextField(blank=True)),
                (
                    "least_priority",
                    models.CharField(
                        choices=[
                            ("urgent", "Urgent"),
                            ("high", "High"),
                            ("normal", "Normal"),
                            ("low", "Low"),
                        ],
                        default="low",
                        max_length=16,
                    ),
                ),
                ("group", models.CharField(blank=True, max_length=100)),
                ("is_enabled", models.BooleanField(default=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("removed_at", models.DateTimeField(blank=True, null=True)),
                ("lease", models.UUIDField(blank=True, null=True)),
                ("leased_until", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "verbose_name": "channel",
                "verbose_name_plural": "channels",
                "ordering": ["created_at"],
            },
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("revision", models.PositiveIntegerField(default=0)),
                ("stage", models.PositiveSmallIntegerField(default=0)),
                (
                    "reason",
                    models.CharField(
                        choices=[
                            ("opened", "New request"),
                            ("revised", "Changed request"),
                            ("next_stage", "Next stage"),
                            ("escalated", "Escalated request"),
                            ("dead_end", "Too few may answer"),
                            ("test", "Test message"),
                        ],
                        max_length=16,
                    ),
                ),
                ("recipient", models.CharField(blank=True, max_length=150)),
                ("link", models.TextField(blank=True)),
                ("burst", models.CharField(blank=True, max_length=64)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("sent", "Sent"),
                            ("merged", "Sent with a look-alike"),
                            ("skipped", "Skipped"),
                            ("failed", "Failed"),
                        ],
                        default="pending",
                        max_length=16,
                    ),
                ),
                ("attempts", models.PositiveIntegerField(default=0)),
                (
                    "cause",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("no_server", "No mail server is set."),
                            ("bad_settings", "WISHUB_SMTP_URL or WISHUB_EMAIL_FROM is malformed."),
                            (
                                "unreachable",
                                "The server could not be reached, or did not answer in time.",
                            ),
                            ("tls", "No secure connection could be made."),
                            (
                                "sign_in",
                                "The mail server refused the hub's sign-in or sender address.",
                            ),
                            ("not_taken", "The server did not take the message."),
                            ("refused", "The server refused the message."),
                            (
                                "redirected",
                                "The server answered with a redirect, which is not followed.",
                            ),
                            ("wrong_key", "The channel was stored under another secret key."),
                            ("unexpected", "Sending failed unexpectedly."),
                            ("settled", "The request was already settled."),
                            (
                                "superseded",
                                "The request has moved on to another revision or stage.",
                            ),
                            (
                                "not_theirs",
                                "This person is no longer asked, or has no e-mail address.",
                            ),
                            ("removed", "The channel was removed."),
                        ],
                        max_length=16,
                    ),
                ),
                ("detail", models.CharField(blank=True, max_length=100)),
                (
                    "created_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now),
                ),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("finished_at", models.DateTimeField(blank=True, null=True)),
                (
                    "approval",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="deliveries",
                        to="approvals.approval",
                    ),
                ),
                (
                    "channel",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="deliveries",
                        to="notifications.channel",
                    ),
                ),
            ],
            options={
                "verbose_name": "delivery",
                "verbose_name_plural": "deliveries",
                "ordering": ["-created_at"],
                "indexes": [
                    models.Index(fields=["status", "channel", "due_at"], name="delivery_due"),
                    models.Index(fields=["burst", "finished_at"], name="delivery_burst"),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("recipient", ""), _negated=True),
                        fields=("approval", "revision", "stage", "reason", "recipient"),
                        name="delivery_once_per_person",
                    ),
                    models.UniqueConstraint(
                        condition=models.Q(("recipient", "")),
                        fields=("approval", "revision", "stage", "reason", "channel"),
                        name="delivery_once_per_channel",
                    ),
                ],
            },
        ),
    ]
