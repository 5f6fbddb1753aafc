from django.contrib import admin

from apps.core.admin import ReadOnlyAdmin
from apps.proofs.models import Credential, Issuer, Pin, Proof


@admin.register(Issuer)
class IssuerAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "created_by", "created_at"]
    exclude = ["slot", "sealed_key", "public_key", "key_proof"]


@admin.register(Credential)
class CredentialAdmin(ReadOnlyAdmin):
    list_display = ["agent", "task_type", "score", "issued_at", "expires_at"]
    search_fields = ["=agent__id"]
    exclude = ["nonce"]


@admin.register(Pin)
class PinAdmin(ReadOnlyAdmin):
    list_display = ["name", "issuer_id", "created_by", "created_at"]
    exclude = ["public_key"]


@admin.register(Proof)
class ProofAdmin(ReadOnlyAdmin):
    list_display = ["agent", "pin", "type", "threshold", "valid", "answered_at"]
    list_filter = ["type", "valid"]
    search_fields = ["=agent__id"]
    exclude = ["nonce"]
