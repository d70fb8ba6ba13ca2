"""Django settings. Everything an operator can change is an environment variable, listed in docs/configuration.md."""

import os
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import dj_database_url

from flaremo_common import __version__
from flaremo_site import folder, postgres
from ledger.runtime import environment

DATA_DIR = folder.data_dir()
MODEL_DIR = Path(os.environ.get("FLAREMO_MODEL_DIR") or DATA_DIR / "models")
SECRET_KEY = folder.secret_key()
DEBUG = False

# A checkout has templates/ and static/ at its top. A wheel carries them inside this package (see pyproject.toml).
_PACKAGE = Path(__file__).resolve().parent
_ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent

PUBLIC_URL = environment.url("FLAREMO_PUBLIC_URL")
RATE_LIMIT = environment.number("FLAREMO_RATE_LIMIT", 6000)
# How many reverse proxies stand in front. With none, X-Forwarded-* headers are ignored.
TRUSTED_PROXIES = environment.number("FLAREMO_TRUSTED_PROXIES", 0)

ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *environment.items("FLAREMO_ALLOWED_HOSTS")]
if PUBLIC_URL:
    ALLOWED_HOSTS.append(urlsplit(PUBLIC_URL).hostname or "")
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
if TRUSTED_PROXIES:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
if PUBLIC_URL.startswith("https://"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    # Without a trusted proxy every request looks like plain HTTP, and the redirect would loop.
    SECURE_SSL_REDIRECT = bool(TRUSTED_PROXIES)
    SECURE_HSTS_SECONDS = 31_536_000
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

INSTALLED_APPS = [
    "review",
    "ledger",
    "ledger.search",
    "ledger.dreaming",
    "ledger.transfer",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "django_htmx",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]

MIDDLEWARE = [
    "flaremo_site.metrics.MetricsMiddleware",
    "flaremo_site.middleware.EdgeMiddleware",
    # Token routes leave here, so no cookie or redirect ever applies to them.
    "flaremo_site.middleware.AgentRoutesMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "review.middleware.PersonMiddleware",
    "axes.middleware.AxesMiddleware",
]

ROOT_URLCONF = "flaremo_site.urls"
WSGI_APPLICATION = "flaremo_site.wsgi.application"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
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
            ]
        },
    }
]

_database: dict[str, Any]
if postgres.in_use():
    _database = {"NAME": postgres.NAME, "USER": postgres.NAME, "HOST": str(postgres.socket_dir()), "PORT": 5432}
elif os.environ["DATABASE_URL"].startswith(("postgres://", "postgresql://")):
    _database = dict(dj_database_url.parse(os.environ["DATABASE_URL"]))
else:
    raise folder.StartupError("DATABASE_URL must start with postgres://; PostgreSQL is the only database.")
DATABASES = {
    "default": _database
    | {
        "ENGINE": "django.db.backends.postgresql",
        "CONN_MAX_AGE": 600,
        "CONN_HEALTH_CHECKS": True,
        # Only `ledger.runtime.sql` prepares statements. PgBouncer passes them on from version 1.21.
        "OPTIONS": {"connect_timeout": 3, "prepare_threshold": 1, **_database.get("OPTIONS", {})},
    }
}

AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = "review:login"
LOGIN_REDIRECT_URL = "/"
LOGOUT_REDIRECT_URL = "review:login"
# Cookies ignore ports, so the default names would clash with any other Django project on localhost.
SESSION_COOKIE_NAME = "flaremo_session"
CSRF_COOKIE_NAME = "flaremo_csrf"
LANGUAGE_COOKIE_NAME = "flaremo_language"
CSRF_FAILURE_VIEW = "review.views.errors.csrf_failure"
MESSAGE_STORAGE = "django.contrib.messages.storage.cookie.CookieStorage"
AXES_FAILURE_LIMIT = 8
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_CLIENT_IP_CALLABLE = "flaremo_site.middleware.client_address"
AXES_LOCKOUT_CALLABLE = "review.views.errors.locked_out"
AXES_RESET_ON_SUCCESS = True
AXES_DISABLE_ACCESS_LOG = True
AXES_VERBOSE = False

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'none'"],
        "script-src": ["'self'"],
        "style-src": ["'self'"],
        "img-src": ["'self'", "data:"],
        "font-src": ["'self'"],
        "connect-src": ["'self'"],
        "form-action": ["'self'"],
        "base-uri": ["'none'"],
        "frame-ancestors": ["'none'"],
    }
}

MIB = 1024 * 1024
BODY_LIMIT = MIB
BODY_LIMITS = {"/api/v1/sources": 4 * MIB, "/api/v1/seed": 4 * MIB, "/data/import": 64 * MIB}
DATA_UPLOAD_MAX_MEMORY_SIZE = 4 * MIB

LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("zh-hans", "中文")]
TIME_ZONE = "UTC"

STATIC_URL = "/static/"
STATICFILES_DIRS = [_ASSETS / "static"]
# Served straight from the installed packages, so there is no collectstatic step.
WHITENOISE_USE_FINDERS = True

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["ledger.api.auth.TokenAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["ledger.api.auth.TokenMayWrite"],
    "DEFAULT_PARSER_CLASSES": ["ledger.api.parsing.CarefulJSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "ledger.api.parsing.AlwaysJSON",
    "DEFAULT_SCHEMA_CLASS": "ledger.api.schema.AgentSchema",
    "UNAUTHENTICATED_USER": None,
    "EXCEPTION_HANDLER": "ledger.api.errors.handle",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "FlareMo",
    "DESCRIPTION": "The routes that agents call. A token is never a person: none of them can lock, confirm or delete.",
    "VERSION": __version__,
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_AUTHENTICATION": [],
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None},
    "POSTPROCESSING_HOOKS": [],
}

CELERY_APP = "flaremo_site.celery.app"
REDIS_URL = os.environ.get("REDIS_URL", "")

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"()": "flaremo_site.logs.DiscreetFormatter"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "ledger": {"level": os.environ.get("FLAREMO_LOG_LEVEL", "INFO").upper()},
        "django": {"handlers": [], "level": "ERROR"},
        # It logs the user name of a failed log-in, which is sometimes a password typed in the wrong box.
        "axes": {"level": "ERROR"},
    },
}
