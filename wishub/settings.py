"""One set of settings for both deployments. docs/deployment.md lists the variables."""

import zlib
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import django_stubs_ext
from django.core.exceptions import ImproperlyConfigured

from wishub import __version__
from wishub import environment as env

django_stubs_ext.monkeypatch()

# A wheel carries templates/ and static/ inside the package; a checkout has them beside it.
_PACKAGE = Path(__file__).resolve().parent
_ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent

WISHUB_VERSION = __version__
WISHUB_DATA_DIR = env.data_dir()
try:
    WISHUB_DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
    SECRET_KEY = env.secret_key(WISHUB_DATA_DIR)
except OSError as error:
    raise ImproperlyConfigured(f"WISHUB_DATA_DIR cannot be used: {error}") from None

WISHUB_REDIS_URL = env.url("WISHUB_REDIS_URL", "redis", "rediss")
WISHUB_PUBLIC_URL = env.url("WISHUB_PUBLIC_URL", "https", "http")
# What links start with. `wishub serve` puts its own address here when no public one is set.
WISHUB_BASE_URL = WISHUB_PUBLIC_URL
WISHUB_THREADS = env.number("WISHUB_THREADS", 8)
WISHUB_REQUESTS_PER_SECOND = env.number("WISHUB_REQUESTS_PER_SECOND", 2000)
WISHUB_SIGN_IN_FAILURES = env.number("WISHUB_SIGN_IN_FAILURES", 10)
WISHUB_OPEN_APPROVALS = env.number("WISHUB_OPEN_APPROVALS", 1000)
WISHUB_HIGH_COST_USD = env.number("WISHUB_HIGH_COST_USD", 5, least=0)
WISHUB_ESCALATION_GROUP = env.text("WISHUB_ESCALATION_GROUP")
WISHUB_DEADLINE_SECONDS = {
    priority: env.number(f"WISHUB_DEADLINE_{priority.upper()}_SECONDS", minutes * 60)
    for priority, minutes in {"urgent": 15, "high": 60, "normal": 1440, "low": 4320}.items()
}
WISHUB_SMTP_URL = env.url("WISHUB_SMTP_URL", "smtp", "smtps", "smtp+starttls")
WISHUB_EMAIL_FROM = env.text("WISHUB_EMAIL_FROM")
WISHUB_CLAIM_SECONDS = env.number("WISHUB_CLAIM_SECONDS", 3600)
WISHUB_CONVERSATION_IDLE_SECONDS = env.number("WISHUB_CONVERSATION_IDLE_SECONDS", 1800)
WISHUB_RUN_IDLE_SECONDS = env.number("WISHUB_RUN_IDLE_SECONDS", 86400)

WISHUB_LEASE_SECONDS = env.number("WISHUB_LEASE_SECONDS", 30)
WISHUB_AGEING_SECONDS = env.number("WISHUB_AGEING_SECONDS", 300)
WISHUB_QUEUED_TASKS = env.number("WISHUB_QUEUED_TASKS", 100_000)
WISHUB_WATCHDOG_SECONDS = env.number("WISHUB_WATCHDOG_SECONDS", 900)

WISHUB_SANDBOX_SECONDS = env.number("WISHUB_SANDBOX_SECONDS", 30)
WISHUB_SANDBOX_BYTES = env.number("WISHUB_SANDBOX_MIB", 256) << 20
WISHUB_SANDBOX_SLOTS = env.number("WISHUB_SANDBOX_SLOTS", 4)
# The `bwrap` program, or "off".
WISHUB_BUBBLEWRAP = env.text("WISHUB_BUBBLEWRAP", "bwrap")
WISHUB_EGRESS_HOSTS = env.words("WISHUB_EGRESS_HOSTS")

WISHUB_LLM_URL = env.url("WISHUB_LLM_URL", "https", "http")
WISHUB_LLM_MODEL = env.text("WISHUB_LLM_MODEL")
WISHUB_LLM_KEY = env.text("WISHUB_LLM_KEY")
WISHUB_LLM_TOOL_CALLS = env.choice("WISHUB_LLM_TOOL_CALLS", "auto", "native", "json")
WISHUB_LLM_SECONDS = env.number("WISHUB_LLM_SECONDS", 120)
# For a million tokens.
WISHUB_LLM_INPUT_USD = env.dollars("WISHUB_LLM_INPUT_USD")
WISHUB_LLM_OUTPUT_USD = env.dollars("WISHUB_LLM_OUTPUT_USD")
# On the same server. Empty for WISHUB_LLM_MODEL alone.
WISHUB_LLM_REVIEW_MODELS = env.words("WISHUB_LLM_REVIEW_MODELS")
WISHUB_HOSTED_STEPS = env.number("WISHUB_HOSTED_STEPS", 20)
WISHUB_HOSTED_USD = env.dollars("WISHUB_HOSTED_USD", "1")

WISHUB_EVOLUTION_TRIES = env.number("WISHUB_EVOLUTION_TRIES", 3, least=0)
WISHUB_ROLLOUT_CALLS = env.number("WISHUB_ROLLOUT_CALLS", 10)

WISHUB_CACHE_SECONDS = {
    level: env.number(f"WISHUB_CACHE_{level}_SECONDS", seconds)
    for level, seconds in {"L1": 300, "L2": 1800, "L3": 3600}.items()
}
WISHUB_CACHE_L1_BYTES = env.number("WISHUB_CACHE_L1_MIB", 32) << 20
WISHUB_CACHE_L2_BYTES = env.number("WISHUB_CACHE_L2_MIB", 64) << 20
WISHUB_CACHE_QUOTA_BYTES = env.number("WISHUB_CACHE_QUOTA_MIB", 32) << 20
WISHUB_CACHE_QUOTA_KEYS = env.number("WISHUB_CACHE_QUOTA_KEYS", 10_000)

WISHUB_EMBEDDINGS_URL = env.url("WISHUB_EMBEDDINGS_URL", "https", "http")
WISHUB_EMBEDDINGS_MODEL = env.text("WISHUB_EMBEDDINGS_MODEL")
WISHUB_EMBEDDINGS_KEY = env.text("WISHUB_EMBEDDINGS_KEY")

DEBUG = False
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env.words("WISHUB_ALLOWED_HOSTS")]
if WISHUB_PUBLIC_URL:
    ALLOWED_HOSTS.append(urlsplit(WISHUB_PUBLIC_URL).hostname or "")
    CSRF_TRUSTED_ORIGINS = [WISHUB_PUBLIC_URL]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = WISHUB_PUBLIC_URL.startswith("https:")
CSRF_FAILURE_VIEW = "apps.dashboard.views.errors.csrf_failure"

INSTALLED_APPS = [
    "unfold",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django_htmx",
    "rest_framework",
    "drf_spectacular",
    "apps.core",
    "apps.audit",
    "apps.configuration",
    "apps.encryption",
    "apps.accounts",
    "apps.agents",
    "apps.approvals",
    "apps.policy",
    "apps.trust",
    "apps.notifications",
    "apps.cache",
    "apps.wisunits",
    "apps.search",
    "apps.executions",
    "apps.verification",
    "apps.runs",
    "apps.scheduling",
    "apps.runner",
    "apps.workflows",
    "apps.evolution",
    "apps.generation",
    "apps.hooks",
    "apps.insights",
    "apps.backups",
    "apps.monitoring",
    "apps.retention",
    "apps.dashboard",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "apps.core.middleware.refuse_bad_requests",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "apps.core.middleware.PageLocaleMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
ROOT_URLCONF = "wishub.urls"
ASGI_APPLICATION = "wishub.asgi.application"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": ["django.templatetags.i18n", "apps.dashboard.templatetags.hub"],
        },
    }
]

DATABASES = {"default": env.database(WISHUB_DATA_DIR)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
# Edited arguments arrive in a form, so forms get the room that JSON bodies have.
DATA_UPLOAD_MAX_MEMORY_SIZE = 4 * 1024 * 1024
DATA_UPLOAD_MAX_NUMBER_FIELDS = 5000

AUTH_USER_MODEL = "accounts.User"
AUTH_PASSWORD_VALIDATORS = [
    {
        "NAME": "django.contrib.auth.password_validation.MinimumLengthValidator",
        "OPTIONS": {"min_length": 8},
    },
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = "sign-in"

LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("zh-hans", "简体中文")]
# One catalogue holds every app's texts. The detectors' labels are data, and have their own.
LOCALE_PATHS = [_PACKAGE.parent / "apps" / app / "locale" for app in ("dashboard", "safety")]
LANGUAGE_COOKIE_AGE = 365 * 86400
TIME_ZONE = "UTC"

_ON_DISK = {
    "BACKEND": "apps.wisunits.store.Disk",
    "OPTIONS": {"location": WISHUB_DATA_DIR / "files"},
}
STORAGES = {
    "default": {"BACKEND": "django.core.files.storage.InMemoryStorage"},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
    "units": env.storage("WISHUB_STORAGE") or _ON_DISK,
}

STATIC_URL = "/static/"
STATICFILES_DIRS = [_ASSETS / "static"]
# Served straight from the packages, so an install needs no collectstatic step.
WHITENOISE_USE_FINDERS = True

REST_FRAMEWORK = {
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "apps.core.api.handle_exception",
    "UNAUTHENTICATED_USER": None,
    "UNICODE_JSON": False,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "WisHub",
    "DESCRIPTION": "Agents, runs, actions, approvals and the audit log.",
    "VERSION": __version__,
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_AUTHENTICATION": [],
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "POSTPROCESSING_HOOKS": ["apps.core.schema.add_envelopes"],
}

# Keeps hubs that share a Redis apart. Its channels ignore even the database number.
_identity = f"{DATABASES['default']['NAME']} {urlsplit(WISHUB_REDIS_URL).path.strip('/') or 0}"
WISHUB_NAMESPACE = CELERY_TASK_DEFAULT_QUEUE = f"wishub-{zlib.crc32(_identity.encode()):08x}"
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_ACKS_LATE = True
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CACHES: dict[str, dict[str, Any]]
if WISHUB_REDIS_URL:
    CELERY_BROKER_URL = WISHUB_REDIS_URL
    CELERY_BROKER_CONNECTION_MAX_RETRIES = None
    CELERY_TASK_PUBLISH_RETRY = False
    CHANNEL_LAYERS = {
        "default": {
            "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
            "CONFIG": {"hosts": [{"address": WISHUB_REDIS_URL, "socket_connect_timeout": 2}]},
        }
    }
    CACHES = {
        "default": {
            "BACKEND": "django_redis.cache.RedisCache",
            "LOCATION": WISHUB_REDIS_URL,
            "KEY_PREFIX": WISHUB_NAMESPACE,
            "OPTIONS": {
                "SOCKET_CONNECT_TIMEOUT": 1,
                "SOCKET_TIMEOUT": 1,
                "IGNORE_EXCEPTIONS": True,
            },
        }
    }
else:
    CELERY_BROKER_URL = "memory://localhost"
    CELERY_BROKER_TRANSPORT_OPTIONS = {"polling_interval": 0.05}
    CELERY_WORKER_PREFETCH_MULTIPLIER = 0
    CACHES = {"default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"}}

UNFOLD = {"SITE_TITLE": "WisHub", "SITE_HEADER": "WisHub", "SITE_URL": "/"}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    # A caller's mistake is answered to the caller, and its path may hold a one-time link.
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},
        "django.security.DisallowedHost": {"level": "CRITICAL"},
    },
}
