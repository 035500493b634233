"""Django's settings. Users change them only through the LIMBO_ environment variables."""

from lifecycle.project import databases
from lifecycle.project.data_folder import DataFolder
from lifecycle.project.environment import secret

_folder = DataFolder()
_database_url = secret("LIMBO_DATABASE_URL")

SECRET_KEY = secret("LIMBO_SECRET_KEY") or _folder.secret_key()
DATABASES = {
    "default": databases.postgresql(_database_url) if _database_url else databases.sqlite(_folder.store_file())
}

DEBUG = False
ALLOWED_HOSTS = ["*"]  # `dashboard.access` checks the host, and is stricter than this list could be
ROOT_URLCONF = "lifecycle.project.urls"
ASGI_APPLICATION = "lifecycle.project.asgi.application"
INSTALLED_APPS = ["servestatic", "django.contrib.staticfiles", "django_htmx", "lifecycle.store", "dashboard"]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "dashboard.access.guard",
    "servestatic.middleware.ServeStaticMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {"context_processors": ["django.template.context_processors.request"]},
    }
]
CHANNEL_LAYERS = {"default": {"BACKEND": "channels.layers.InMemoryChannelLayer"}}

STATIC_URL = "/static/"
SERVESTATIC_USE_FINDERS = True  # straight from the installed packages, with no collect step
SERVESTATIC_ALLOW_ALL_ORIGINS = False

USE_I18N = False
USE_TZ = True
TIME_ZONE = "UTC"

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "line": {
            "()": "lifecycle.project.logs.OneLineFormatter",
            "fmt": "%(asctime)s %(levelname)s %(message)s",
            "datefmt": "%Y-%m-%dT%H:%M:%SZ",
        }
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "line"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"lifecycle": {"level": "INFO"}, "django": {"handlers": [], "level": "ERROR"}},
}
