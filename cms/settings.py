"""Everything is optional and comes from the environment: see docs/settings.md."""

import hashlib
import ipaddress
import secrets
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import django_stubs_ext
import environ
from django.core.exceptions import ImproperlyConfigured

from cms import environment
from cms.data_dir import data_dir
from cms.theme import UNFOLD  # noqa: F401
from integrations.secrecy.key_files import read_or_create

django_stubs_ext.monkeypatch()  # lets annotations such as ModelAdmin[Message] run

env = environ.Env()
PACKAGE_DIR = Path(__file__).resolve().parent

CMS_DEMO = env.bool("CMS_DEMO", False)
CMS_DATA_DIR = data_dir()
CMS_KEYS_DIR = CMS_DATA_DIR / "keys"
CMS_FILES_DIR = CMS_DATA_DIR / "files"  # the only part of the data folder that a Connection may use
try:
    CMS_DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
    CMS_FILES_DIR.mkdir(exist_ok=True)
    SECRET_KEY = read_or_create(CMS_KEYS_DIR / "django.key", lambda: secrets.token_urlsafe(50))
except OSError as error:
    raise ImproperlyConfigured(f"CMS_DATA_DIR must be a folder the hub can write to: {error}") from None

DEBUG = False

CMS_PUBLIC_URL = env.str("CMS_PUBLIC_URL", "").rstrip("/")
_public = urlsplit(CMS_PUBLIC_URL)
if CMS_PUBLIC_URL and (_public.scheme not in ("http", "https") or not _public.hostname or _public.path):
    raise ImproperlyConfigured(
        f"CMS_PUBLIC_URL must look like https://hub.example.com, with no path; it is {CMS_PUBLIC_URL!r}."
    )
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if _public.hostname:
    ALLOWED_HOSTS.append(f"[{_public.hostname}]" if ":" in _public.hostname else _public.hostname)
    CSRF_TRUSTED_ORIGINS = [CMS_PUBLIC_URL]
if _public.scheme == "https":
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT, SECURE_SSL_HOST = True, _public.netloc
    SECURE_REDIRECT_EXEMPT = [r"^metrics$"]  # each process is scraped directly
    SECURE_HSTS_SECONDS = 180 * 24 * 3600
    # HSTS for subdomains, and its preload list, would bind hosts that are not the hub's.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]

try:
    CMS_ALLOWED_NETWORKS = [
        ipaddress.ip_network(network.strip(), strict=False)
        for network in env.list("CMS_ALLOWED_NETWORKS", default=[])
    ]
except ValueError as error:
    raise ImproperlyConfigured(f"CMS_ALLOWED_NETWORKS takes networks like 10.20.0.0/16: {error}") from None

CMS_FILE_ROOTS = [
    Path(root.strip()).expanduser().resolve() for root in env.list("CMS_FILE_ROOTS", default=[])
] or [CMS_FILES_DIR]
if any(CMS_KEYS_DIR.is_relative_to(root) for root in CMS_FILE_ROOTS):
    raise ImproperlyConfigured(
        f"No folder in CMS_FILE_ROOTS may hold the hub's own database and keys, which are in {CMS_DATA_DIR}."
    )

CMS_SYNC_WAIT_SECONDS = environment.number("CMS_SYNC_WAIT_SECONDS", 50)

CMS_ALERT_EMAILS = [address.strip() for address in env.list("CMS_ALERT_EMAILS", default=[])]
CMS_ALERT_WEBHOOK = env.str("CMS_ALERT_WEBHOOK", "")
CMS_ALERT_BACKLOG_MINUTES = environment.number("CMS_ALERT_BACKLOG_MINUTES", 30)
if CMS_ALERT_WEBHOOK and not CMS_ALERT_WEBHOOK.startswith(("http://", "https://")):
    raise ImproperlyConfigured("CMS_ALERT_WEBHOOK must start with https:// or http://.")
if CMS_ALERT_EMAILS:
    if not env.str("CMS_EMAIL_URL", "").startswith(("smtp://", "smtp+tls://", "smtp+ssl://")):
        raise ImproperlyConfigured("CMS_ALERT_EMAILS needs CMS_EMAIL_URL, like smtp+tls://user:pw@host:587.")
    globals().update({name: value for name, value in env.email_url("CMS_EMAIL_URL").items() if value})
    DEFAULT_FROM_EMAIL = env.str("CMS_EMAIL_FROM", CMS_ALERT_EMAILS[0])
    EMAIL_TIMEOUT = 10

DATABASES: dict[str, dict[str, Any]]
if env.str("DATABASE_URL", ""):
    if not env.str("DATABASE_URL").startswith(("postgres://", "postgresql://")):
        raise ImproperlyConfigured("DATABASE_URL must start with postgresql://. Leave it unset for SQLite.")
    DATABASES = {"default": env.db_url("DATABASE_URL")}
    # A machine that loses power closes no socket. Each end gives up on a silent other after 10 seconds.
    _silence = {"keepalives_idle": 4, "keepalives_interval": 2, "keepalives_count": 3}
    DATABASES["default"]["OPTIONS"] = {
        "connect_timeout": 5,
        "tcp_user_timeout": 10_000,
        **_silence,
        "options": " ".join(f"-c tcp_{name}={value}" for name, value in _silence.items())
        + " -c tcp_user_timeout=10000",
    } | DATABASES["default"].get("OPTIONS", {})
else:
    DATABASES = {
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": CMS_DATA_DIR / "hub.sqlite3",
            "OPTIONS": {
                "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL"
                "; PRAGMA wal_autocheckpoint=4000",
                "transaction_mode": "IMMEDIATE",
                "timeout": 20,
                "cached_statements": 512,  # the journal has one statement for each batch size
            },
        }
    }
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

REDIS_URL = env.str("REDIS_URL", "")
CACHES: dict[str, dict[str, Any]]
CHANNEL_LAYERS: dict[str, dict[str, Any]]
if REDIS_URL:
    CACHES = {
        "default": {
            "BACKEND": "django.core.cache.backends.redis.RedisCache",
            "LOCATION": REDIS_URL,
            "OPTIONS": {"socket_connect_timeout": 2, "socket_timeout": 2},
        }
    }
    CHANNEL_LAYERS = {
        "default": {
            "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
            "CONFIG": {"hosts": [REDIS_URL]},
        }
    }
else:
    CACHES = {
        "default": {
            "BACKEND": "integrations.access.counter_cache.CounterCache",
            "OPTIONS": {"MAX_ENTRIES": 100_000},  # the default of 300 would evict live limit counters
        }
    }
    CHANNEL_LAYERS = {"default": {"BACKEND": "channels.layers.InMemoryChannelLayer"}}

# The library's defaults. It reads them on every call, and a missing setting is slow to read.
RATELIMIT_ENABLE, RATELIMIT_USE_CACHE, RATELIMIT_CACHE_PREFIX = True, "default", "rl:"
RATELIMIT_HASH_ALGORITHM = hashlib.sha256

INSTALLED_APPS = [
    "cms",
    "mcp_server",
    "integrations",
    "audit",
    "unfold.apps.BasicAppConfig",
    "cms.admin_config.HubAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "axes",
    "simple_history",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]
if env.str("DATABASE_URL", ""):
    INSTALLED_APPS.append("procrastinate.contrib.django")  # for its migrations

# The MCP and producer URLs skip this stack: see integrations/api/adapter.py.
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "servestatic.middleware.ServeStaticMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
]

ROOT_URLCONF = "cms.urls"

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # The wheel carries them as cms/templates, which APP_DIRS finds.
        "DIRS": [PACKAGE_DIR.parent / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.template.context_processors.i18n",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

STATIC_URL = "/static/"
SERVESTATIC_USE_FINDERS = True  # no collectstatic step

AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]  # a plant's users often share one address
AXES_LOCKOUT_CALLABLE = "cms.locked_out.page"
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = True  # the Audit Log keeps the sign-ins
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = AXES_ENABLE_ADMIN = False

AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]

LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("pt-br", "Português (Brasil)")]
FORMAT_MODULE_PATH = "cms.formats"
TIME_ZONE = environment.time_zone("CMS_TIME_ZONE", "UTC")
USE_TZ = True

DATA_UPLOAD_MAX_MEMORY_SIZE = 10 * 1024 * 1024
DATA_UPLOAD_MAX_NUMBER_FIELDS = 30_000  # a Definition's form has up to ten for each parameter or point
SIMPLE_HISTORY_HISTORY_CHANGE_REASON_USE_TEXT_FIELD = True

REST_FRAMEWORK = {"DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema"}
SPECTACULAR_SETTINGS = {
    "TITLE": "Integration CMS producer API",
    "VERSION": "1",
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_AUTHENTICATION": [],
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"line": {"()": "cms.log_format.EveryLine"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "line"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "cms": {"level": environment.log_level("CMS_LOG_LEVEL", "INFO")},
        "mcp": {"level": "CRITICAL"},  # it quotes what a server sent; the hub reports each failure itself
        "channels_redis": {"level": "CRITICAL"},  # a traceback a second, for as long as Redis is away
        "procrastinate": {"level": "ERROR"},
        "psycopg.pool": {"level": "ERROR"},
    },
}
