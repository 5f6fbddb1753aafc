from rest_framework import serializers

from apps.core.serializers import Output


class BackupOutput(Output):
    backup_id = serializers.UUIDField(source="pk")
    backup_type = serializers.CharField(default="full")
    file_name = serializers.CharField()
    size = serializers.IntegerField(help_text="In bytes.")
    sha256 = serializers.CharField(help_text="Of the whole file.")
    rows = serializers.IntegerField()
    files = serializers.IntegerField()
    missing_files = serializers.IntegerField()
    version = serializers.CharField()
    database = serializers.CharField()
    created_at = serializers.DateTimeField()


class PausedByRestoreOutput(Output):
    restored_at = serializers.DateTimeField(allow_null=True)
    backup_made_at = serializers.DateTimeField(allow_null=True)
    resumed_by = serializers.CharField(allow_null=True, help_text="Who asked to resume all.")
    runs = serializers.IntegerField()
    tasks = serializers.IntegerField()
    workflows = serializers.IntegerField()
