"""One set of settings for both deployments. wishub/variables.py declares the variables."""

import sys
import zlib
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import django_stubs_ext

from wishub import __version__, variables
from wishub import environment as env
from wishub.variables import *  # noqa: F403
from wishub.variables import WISHUB_DATA_DIR, WISHUB_PUBLIC_URL, WISHUB_REDIS_URL

# Django prefers psycopg 3 if some other package has installed it. The hub is written for psycopg2.
sys.modules.setdefault("psycopg", None)  # type: ignore[arg-type]
django_stubs_ext.monkeypatch()

# A wheel carries templates/ and static/ inside the package; a checkout has them beside it.
_PACKAGE = Path(__file__).resolve().parent
_ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent

WISHUB_VERSION = __version__
try:
    WISHUB_DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
    SECRET_KEY = variables.WISHUB_SECRET_KEY or env.secret_key(WISHUB_DATA_DIR)
except OSError as error:
    env.refuse(f"WISHUB_DATA_DIR cannot be used: {error}")
# What links start with. `wishub serve` puts its own address here when no public one is set.
WISHUB_BASE_URL = WISHUB_PUBLIC_URL

DEBUG = False
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *variables.WISHUB_ALLOWED_HOSTS]
if WISHUB_PUBLIC_URL:
    ALLOWED_HOSTS.append(urlsplit(WISHUB_PUBLIC_URL).hostname or "")
    CSRF_TRUSTED_ORIGINS = [WISHUB_PUBLIC_URL]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = WISHUB_PUBLIC_URL.startswith("https:")
if SESSION_COOKIE_SECURE:
    SECURE_SSL_REDIRECT, SECURE_SSL_HOST = True, urlsplit(WISHUB_PUBLIC_URL).netloc
    # Programs on the hub's own network may call a server directly.
    SECURE_REDIRECT_EXEMPT = [r"^api(/|$)", r"^(health|metrics)$"]
    SECURE_HSTS_SECONDS, SECURE_HSTS_INCLUDE_SUBDOMAINS = variables.WISHUB_HSTS_SECONDS, True
# HSTS preloading enters a whole domain in browsers' built-in lists, and takes months to undo.
# That is for the domain's owner to ask for, not for an application under it.
SILENCED_SYSTEM_CHECKS = ["security.W021"]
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
    "apps.budgets",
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
    "apps.proofs",
    "apps.economy",
    "apps.domains",
    "apps.sync",
    "apps.backups",
    "apps.monitoring",
    "apps.retention",
    "apps.dashboard",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "apps.core.headers.restrict_browsers",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "apps.core.middleware.refuse_bad_requests",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "apps.core.middleware.PageLocaleMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "apps.dashboard.middleware.OutageMiddleware",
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

DATABASES = {"default": env.database(variables.WISHUB_DATABASE_URL, WISHUB_DATA_DIR)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
# Edited arguments arrive in a form, so forms get the room that JSON bodies have.
DATA_UPLOAD_MAX_MEMORY_SIZE = 4 * 1024 * 1024
DATA_UPLOAD_MAX_NUMBER_FIELDS = 5000

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["apps.accounts.sessions.Backend"]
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
    "units": variables.WISHUB_STORAGE or _ON_DISK,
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
CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, float]
if WISHUB_REDIS_URL:
    CELERY_BROKER_URL = WISHUB_REDIS_URL
    CELERY_BROKER_CONNECTION_MAX_RETRIES = None
    CELERY_TASK_PUBLISH_RETRY = False
    # Whoever queues a task has another way to get it done, and must not wait for Redis.
    CELERY_BROKER_TRANSPORT_OPTIONS = {
        "max_retries": 0,
        "socket_connect_timeout": 2,
        "socket_timeout": 2,
    }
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

UNFOLD = {
    "SITE_TITLE": "WisHub",
    "SITE_HEADER": "WisHub",
    "SITE_URL": "/",
    "STYLES": [f"{STATIC_URL}wishub/admin.css"],
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"text": {"()": "apps.core.logs.Text"}, "json": {"()": "apps.core.logs.JSON"}},
    "filters": {"outages": {"()": "apps.core.logs.OutagesInOneLine"}},
    "handlers": {
        "stderr": {
            "filters": ["outages"],
            "class": "logging.StreamHandler",
            "formatter": variables.WISHUB_LOG_FORMAT,
            "level": variables.WISHUB_LOG_LEVEL.upper(),
        }
    },
    # Below this, libraries log the addresses that they call, and a webhook's is a secret.
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "apps": {"level": variables.WISHUB_LOG_LEVEL.upper()},
        "wishub": {"level": variables.WISHUB_LOG_LEVEL.upper()},
        # A caller's mistake is answered to the caller, and its path may hold a one-time link.
        "django": {"handlers": [], "level": "ERROR"},
        "django.security.DisallowedHost": {"level": "CRITICAL"},
    },
}

# Last, so that every problem above is reported at once.
WISHUB_SETTINGS = env.finish()
