from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("monitoring", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="process",
            name="grpc_address",
            field=models.CharField(blank=True, db_default="", default="", max_length=300),
        ),
    ]
