import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("agents", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Standing",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("task_type", models.CharField(max_length=100)),
                (
                    "level",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("approve", "Approve"),
                            ("supervise", "Supervise"),
                            ("confirm", "Confirm"),
                            ("auto", "Auto"),
                        ],
                        max_length=16,
                    ),
                ),
                ("tools", models.JSONField(blank=True, null=True)),
                (
                    "level_elsewhere",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("approve", "Approve"),
                            ("supervise", "Supervise"),
                            ("confirm", "Confirm"),
                            ("auto", "Auto"),
                        ],
                        max_length=16,
                    ),
                ),
                ("authorised", models.JSONField(blank=True, default=list)),
                ("offer", models.JSONField(blank=True, default=dict)),
                ("finished_runs", models.PositiveIntegerField(default=0)),
                ("no_offer_before", models.PositiveIntegerField(default=0)),
                ("no_spot_check_before", models.PositiveIntegerField(default=0)),
                ("vouched_for", models.BooleanField(default=False)),
                ("active_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="standings",
                        to="agents.agent",
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["-active_at"],
            },
        ),
        migrations.CreateModel(
            name="Reading",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("score", models.FloatField()),
                ("factors", models.JSONField()),
                (
                    "standing",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="readings",
                        to="trust.standing",
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Outcome",
            fields=[
                ("run_id", models.UUIDField(primary_key=True, serialize=False)),
                ("title", models.CharField(max_length=200)),
                ("finished_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("finished_well", models.BooleanField()),
                ("actions", models.PositiveIntegerField(default=0)),
                ("decided", models.PositiveIntegerField(default=0)),
                ("approved_unedited", models.PositiveIntegerField(default=0)),
                ("coverage", models.FloatField(blank=True, null=True)),
                ("calls", models.JSONField(default=dict)),
                ("rating", models.PositiveSmallIntegerField(blank=True, null=True)),
                ("quality", models.FloatField(blank=True, null=True)),
                ("comment", models.TextField(blank=True)),
                ("reviewed_by", models.CharField(blank=True, max_length=150)),
                ("succeeded", models.BooleanField()),
                ("run_quality", models.FloatField(blank=True, null=True)),
                (
                    "standing",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="outcomes",
                        to="trust.standing",
                    ),
                ),
            ],
            options={
                "ordering": ["-finished_at"],
            },
        ),
        migrations.CreateModel(
            name="LevelChange",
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
                (
                    "before",
                    models.CharField(
                        choices=[
                            ("approve", "Approve"),
                            ("supervise", "Supervise"),
                            ("confirm", "Confirm"),
                            ("auto", "Auto"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "after",
                    models.CharField(
                        choices=[
                            ("approve", "Approve"),
                            ("supervise", "Supervise"),
                            ("confirm", "Confirm"),
                            ("auto", "Auto"),
                        ],
                        max_length=16,
                    ),
                ),
                ("cause", models.CharField(max_length=16)),
                ("facts", models.JSONField(default=dict)),
                ("run_id", models.UUIDField(blank=True, null=True)),
                (
                    "standing",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="changes",
                        to="trust.standing",
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.AddConstraint(
            model_name="standing",
            constraint=models.UniqueConstraint(
                fields=("agent", "owner", "task_type"), name="standing_once"
            ),
        ),
        migrations.AddIndex(
            model_name="outcome",
            index=models.Index(fields=["standing", "finished_at"], name="outcome_window"),
        ),
    ]
