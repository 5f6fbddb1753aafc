from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("notifications", "0002_not_allowed"),
    ]

    operations = [
        migrations.AddField(
            model_name="delivery",
            name="subject_id",
            field=models.CharField(blank=True, max_length=64),
        ),
        migrations.AddField(
            model_name="delivery",
            name="title",
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AlterField(
            model_name="delivery",
            name="reason",
            field=models.CharField(
                choices=[
                    ("opened", "New request"),
                    ("revised", "Changed request"),
                    ("next_stage", "Next stage"),
                    ("escalated", "Escalated request"),
                    ("dead_end", "Too few may answer"),
                    ("bounty_claimed", "Claim on a bounty"),
                    ("sync_conflict", "Sync conflict"),
                    ("test", "Test message"),
                ],
                max_length=16,
            ),
        ),
    ]
