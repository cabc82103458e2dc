"""Django's settings, read from the environment. See docs/settings.md. Importing this module writes nothing."""

from importlib.metadata import version
from urllib.parse import urlsplit

from scheduler_ui.runtime.environment import (
    matching,
    parse_count,
    parse_issuer,
    parse_networks,
    parse_postgres_url,
    parse_public_url,
    parse_redis_url,
    read_setting,
)
from scheduler_ui.runtime.folders import ASSETS, data_folder, stored_secret_key

RELEASE = version("scheduler-ui")
REDIS_URL = read_setting(
    "REDIS_URL", parse_redis_url, "", "like redis://:password@host:6379/0, with the password percent-encoded"
)
GZIP_MIN_BYTES = read_setting("SCHEDULER_UI_GZIP_MIN_BYTES", parse_count, 1400, "a whole number, such as 1400")
GZIP_CACHE_BYTES = read_setting("SCHEDULER_UI_GZIP_CACHE_MB", parse_count, 64, "a whole number, such as 64") << 20
GZIP_REFRESH_FROM_BYTES = 16 << 10  # A shorter list takes no time to build.

DEBUG = False
SECRET_KEY = read_setting("SCHEDULER_UI_SECRET_KEY", matching(".{50,}"), "", "50 or more random characters")
SECRET_KEY_IS_GENERATED = not SECRET_KEY
if SECRET_KEY_IS_GENERATED:
    SECRET_KEY = stored_secret_key()
DATA_UPLOAD_MAX_MEMORY_SIZE = 64 << 20
DATA_UPLOAD_MAX_NUMBER_FIELDS = 20_000

PUBLIC_URL = read_setting("SCHEDULER_UI_URL", parse_public_url, urlsplit(""), "like https://ops.example.com/scheduler")
LOOPBACK_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
ALLOWED_HOSTS = [*LOOPBACK_HOSTS, PUBLIC_URL.netloc.removesuffix(f":{PUBLIC_URL.port}")]
FORCE_SCRIPT_NAME = PUBLIC_URL.path or None
SESSION_COOKIE_PATH = CSRF_COOKIE_PATH = PUBLIC_URL.path or "/"
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = PUBLIC_URL.scheme == "https"
SECURE_HSTS_SECONDS = 365 * 86_400 if SECURE_SSL_REDIRECT else 0
# HSTS for subdomains and preloading would bind other sites of the domain, so they are its owner's to choose.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]

PROXIES = read_setting("SCHEDULER_UI_PROXIES", parse_networks, parse_networks(""), "like 127.0.0.1,10.1.0.0/24")
USER_HEADER = read_setting("SCHEDULER_UI_USER_HEADER", matching("[A-Za-z0-9-]+"), "", "like X-Forwarded-User")
GROUPS_HEADER = read_setting("SCHEDULER_UI_GROUPS_HEADER", matching("[A-Za-z0-9-]+"), "", "like X-Forwarded-Groups")
if (USER_HEADER or GROUPS_HEADER) and not (USER_HEADER and PROXIES and PUBLIC_URL.netloc):
    raise SystemExit("Proxy sign-in needs all of SCHEDULER_UI_USER_HEADER, SCHEDULER_UI_PROXIES and SCHEDULER_UI_URL.")
OIDC_ISSUER = read_setting("SCHEDULER_UI_OIDC_ISSUER", parse_issuer, "", "like https://id.example.com/realms/company")
OIDC_CLIENT_ID = read_setting("SCHEDULER_UI_OIDC_CLIENT_ID", str, "", "text")
OIDC_CLIENT_SECRET = read_setting("SCHEDULER_UI_OIDC_CLIENT_SECRET", str, "", "text")
OIDC_SCOPES = read_setting("SCHEDULER_UI_OIDC_SCOPES", matching("[^,]+"), "profile email", "like 'profile groups'")
OIDC_NAME_CLAIM = read_setting("SCHEDULER_UI_OIDC_NAME_CLAIM", str, "preferred_username", "text")
OIDC_GROUPS_CLAIM = read_setting("SCHEDULER_UI_OIDC_GROUPS_CLAIM", str, "groups", "text")
OIDC_ADMIN_GROUP = read_setting("SCHEDULER_UI_OIDC_ADMIN_GROUP", str, "", "text")
_oidc_client = (OIDC_ISSUER, OIDC_CLIENT_ID, OIDC_CLIENT_SECRET)
if any(_oidc_client) and not (all(_oidc_client) and PUBLIC_URL.netloc):
    raise SystemExit(
        "OpenID Connect needs all of SCHEDULER_UI_OIDC_ISSUER, SCHEDULER_UI_OIDC_CLIENT_ID, "
        "SCHEDULER_UI_OIDC_CLIENT_SECRET and SCHEDULER_UI_URL."
    )
AUTHENTICATION_BACKENDS = ["scheduler_ui.accounts.sign_in.RateLimitedBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]

INSTALLED_APPS = [
    "scheduler_ui.accounts",
    "scheduler_ui.clusters",
    "scheduler_ui.dashboard",
    "scheduler_ui.operations",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]
MIDDLEWARE = [
    "scheduler_ui.runtime.middleware.restore_public_address",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "api.compression.CompressionMiddleware",
    "scheduler_ui.runtime.middleware.add_content_security_policy",
    "scheduler_ui.runtime.middleware.refuse_large_requests",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "scheduler_ui.clusters.access_log.remember_request",
    "scheduler_ui.accounts.sign_in.SignInMiddleware",
    "scheduler_ui.accounts.sign_in.SignInRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
]
ROOT_URLCONF = "scheduler_ui.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
STATIC_URL = f"{PUBLIC_URL.path}/static/"
STATICFILES_DIRS = [ASSETS / "static"]
WHITENOISE_USE_FINDERS = True
WHITENOISE_ALLOW_ALL_ORIGINS = False

LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "home"
LOGOUT_REDIRECT_URL = "login"
TIME_ZONE = "UTC"
USE_I18N = False

DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
SQLITE_PRAGMAS = [
    "PRAGMA page_size=16384",  # Long lists of documents are read nearly twice as fast from large pages.
    "PRAGMA journal_mode=WAL",
    "PRAGMA journal_size_limit=67108864",
    "PRAGMA secure_delete=ON",  # Overwrites what is deleted, such as a version's erased text.
]
SQLITE = {
    "ENGINE": "django.db.backends.sqlite3",
    "NAME": data_folder() / "scheduler-ui.sqlite3",
    "OPTIONS": {
        "transaction_mode": "IMMEDIATE",
        "timeout": 60,
        "init_command": "; ".join(SQLITE_PRAGMAS),
    },
    "TEST": {"NAME": data_folder() / "test.sqlite3"},
}
DATABASE = read_setting(
    "DATABASE_URL",
    parse_postgres_url,
    SQLITE,
    "like postgres://user:password@host/database, with the password percent-encoded",
)
DATABASES = {"default": {**DATABASE, "CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}}

CELERY_BROKER_URL = REDIS_URL or None
CELERY_BROKER_CONNECTION_MAX_RETRIES = None  # Retry for ever.
CELERY_BROKER_TRANSPORT_OPTIONS = {"socket_connect_timeout": 5, "socket_timeout": 30, "socket_keepalive": True}
CELERY_TASK_DEFAULT_QUEUE = "scheduler-ui"  # In a shared Redis, a worker would discard other programs' tasks.
CELERY_TASK_IGNORE_RESULT = True
CELERY_RESULT_EXPIRES = None  # Keeps Celery from adding its cleanup task to the beat schedule.
# Tasks mostly wait on schedulers. With many threads, a slow cluster delays no other.
CELERY_WORKER_POOL = "threads"
CELERY_WORKER_CONCURRENCY = 24  # Two workers and one `serve` stay within PostgreSQL's default 100 connections.
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_WORKER_CANCEL_LONG_RUNNING_TASKS_ON_CONNECTION_LOSS = True  # Celery warns until this is set.
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_BEAT_SCHEDULE = {
    "dispatch": {"task": "scheduler_ui.clusters.tasks.dispatch", "schedule": 1, "options": {"expires": 10}},
    "heartbeat": {"task": "scheduler_ui.operations.tasks.heartbeat", "schedule": 1, "options": {"expires": 10}},
}
CELERY_BEAT_SCHEDULER = "scheduler_ui.runtime.beat:EverySecondScheduler"

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "api.access.TokenAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["api.access.TokenAllows"],
    "DEFAULT_RENDERER_CLASSES": ["api.formats.JSONRenderer"],
    "DEFAULT_PARSER_CLASSES": ["api.formats.JSONParser"],
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_PAGINATION_CLASS": "api.v1.pagination.CursorPagination",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "api.errors.exception_handler",
    "TEST_REQUEST_DEFAULT_FORMAT": "json",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Scheduler UI",
    "VERSION": RELEASE,
    "SERVERS": [{"url": PUBLIC_URL.path}] if PUBLIC_URL.path else [],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SERVE_PERMISSIONS": ["rest_framework.permissions.IsAuthenticated"],
    "SERVE_INCLUDE_SCHEMA": False,
    "OAS_VERSION": "3.1.0",
    "POSTPROCESSING_HOOKS": ["api.v1.schema.add_struct_components"],
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {"()": "scheduler_ui.runtime.outages.LogFormatter", "fmt": "%(asctime)s %(levelname)s %(message)s"}
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"level": "ERROR"},
        "django.security": {"level": "CRITICAL"},
        "waitress.queue": {"level": "ERROR"},  # It warns whenever a request waits for a thread.
    },
}
