from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("audit", "0002_erasure"),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="event",
            name="event_kind",
        ),
        migrations.RemoveIndex(
            model_name="event",
            name="event_actor",
        ),
        migrations.RemoveIndex(
            model_name="event",
            name="event_agent",
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["kind", "created_at", "id"], name="event_kind"),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["actor", "created_at", "id"], name="event_actor"),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["agent_id", "created_at", "id"], name="event_agent"),
        ),
    ]
