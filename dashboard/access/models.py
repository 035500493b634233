from django.contrib.auth.base_user import AbstractBaseUser
from django.contrib.sessions.base_session import AbstractBaseSession
from django.db import models

NAME_LIMIT = 150


class Account(AbstractBaseUser):
    """A local one. People whom a provider or a proxy vouches for have no row."""

    USERNAME_FIELD = "name"

    name = models.CharField(max_length=NAME_LIMIT, unique=True)
    role = models.CharField(max_length=16)
    created_at = models.FloatField()


class Token(models.Model):
    name = models.CharField(max_length=NAME_LIMIT, unique=True)
    role = models.CharField(max_length=16)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.FloatField()
    expires_at = models.FloatField(null=True)


class Session(AbstractBaseSession):
    name = models.CharField(max_length=NAME_LIMIT, default="")  # so that someone's sessions can be ended


class Attempt(models.Model):
    """A login that failed, or is being checked."""

    name_digest = models.CharField(max_length=64, db_index=True)  # people type passwords into the wrong field
    network = models.CharField(max_length=64, db_index=True)
    at = models.FloatField(db_index=True)
