import uuid
from collections.abc import Iterator
from typing import Any, ClassVar, Self

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models
from django.db.models.functions import Lower
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.core.access import Caller, Role


class Group(models.Model):
    """People who answer the same requests."""

    name = models.CharField(max_length=100, unique=True)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class User(AbstractBaseUser):
    username = models.CharField(max_length=150, unique=True)
    email = models.EmailField(blank=True)
    roles = models.JSONField(default=list)
    groups = models.ManyToManyField(Group, related_name="members", blank=True)
    is_active = models.BooleanField(default=True)
    created_at = models.DateTimeField(default=timezone.now)
    # Raising it ends the person's sessions and tokens.
    epoch = models.PositiveIntegerField(default=0, db_default=0)

    objects: ClassVar[BaseUserManager[Self]] = BaseUserManager()

    USERNAME_FIELD = "username"

    class Meta:
        verbose_name = _("person")
        verbose_name_plural = _("people")
        ordering = ["username"]
        constraints = [models.UniqueConstraint(Lower("username"), name="user_name_any_case")]

    def as_caller(self) -> Caller:
        return Caller("person", self.username, frozenset(self.roles))

    @property
    def has_two_factor(self) -> bool:
        return hasattr(self, "second_factor")

    @property
    def issuer(self) -> str | None:
        """The provider that this person signs in through. None for a local account."""
        return self.identity.issuer if hasattr(self, "identity") else None

    def get_session_auth_hash(self) -> str:
        return f"{super().get_session_auth_hash()}.{self.epoch}"

    def get_session_auth_fallback_hash(self) -> Iterator[str]:
        return (f"{each}.{self.epoch}" for each in super().get_session_auth_fallback_hash())

    # The three below are what Django's admin asks of a user.
    @property
    def is_staff(self) -> bool:
        return self.is_active and Role.ADMIN in self.roles

    def has_perm(self, perm: str, obj: Any = None) -> bool:
        return self.is_staff

    def has_module_perms(self, app_label: str) -> bool:
        return self.is_staff


class Identity(models.Model):
    """Who a person is at the single sign-on provider."""

    user = models.OneToOneField(User, models.CASCADE, related_name="identity")
    issuer = models.CharField(max_length=500)
    subject = models.CharField(max_length=255)

    class Meta:
        verbose_name_plural = "identities"
        constraints = [models.UniqueConstraint(fields=["issuer", "subject"], name="one_identity")]

    def __str__(self) -> str:
        return f"{self.subject} at {self.issuer}"


class SecondFactor(models.Model):
    """A person's authenticator app. The row exists once they have shown a code from it."""

    user = models.OneToOneField(User, models.CASCADE, related_name="second_factor")
    sealed_secret = models.TextField()
    # The 30-second step of the last code taken. Only a later one counts.
    last_step = models.BigIntegerField()
    recovery_digests = models.JSONField(default=list)
    failures = models.PositiveIntegerField(default=0)
    closed_until = models.DateTimeField(null=True, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"Second factor of {self.user}"


class Key(models.Model):
    """A bearer key. Only its SHA-256 is kept, which suffices for 256 random bits."""

    PREFIX: ClassVar[str]

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    name = models.CharField(max_length=100, blank=True)
    digest = models.CharField(max_length=64, unique=True)
    hint = models.CharField(max_length=12)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(null=True, blank=True)
    revoked_at = models.DateTimeField(null=True, blank=True)
    last_used_at = models.DateTimeField(null=True, blank=True)
    # Null for all that its holder may do.
    scopes = models.JSONField(null=True, blank=True)
    replaced_by = models.UUIDField(null=True, blank=True)

    class Meta:
        abstract = True
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return f"{self.hint}…"

    @property
    def is_valid(self) -> bool:
        expired = self.expires_at is not None and self.expires_at <= timezone.now()
        return self.revoked_at is None and not expired


class PersonKey(Key):
    PREFIX = "whu_"

    user = models.ForeignKey(User, models.CASCADE, related_name="keys")

    class Meta(Key.Meta):
        verbose_name = _("key")
        verbose_name_plural = _("keys")


class Token(models.Model):
    """An access token with its refresh token. Refreshing adds another row to the same family."""

    PREFIX, REFRESH_PREFIX = "wht_", "whr_"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    family = models.UUIDField(db_index=True)
    digest = models.CharField(max_length=64, unique=True)
    refresh_digest = models.CharField(max_length=64, unique=True)
    holder_type = models.CharField(max_length=16)
    holder = models.CharField(max_length=150)
    # Its source, which is looked up at each use. Both are empty if that was a password.
    key_prefix = models.CharField(max_length=4, blank=True)
    key_digest = models.CharField(max_length=64, blank=True)
    # Of the person's password and epoch when it was issued.
    stamp = models.CharField(max_length=64, blank=True)
    scopes = models.JSONField(null=True, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()
    refresh_expires_at = models.DateTimeField(db_index=True)
    refreshed_at = models.DateTimeField(null=True, blank=True)
    revoked_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return f"Token of {self.holder}"


class OneTimeLink(models.Model):
    """Signs its user in. Without a user, it creates the first admin."""

    digest = models.CharField(max_length=64, unique=True)
    user = models.ForeignKey(User, models.CASCADE, null=True, blank=True)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Link for {self.user or 'the first admin'}"


class SignInAttempt(models.Model):
    """A sign-in that has failed, or has not succeeded yet."""

    username = models.CharField(max_length=150)
    address = models.CharField(max_length=64)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return f"{self.username} from {self.address}"
