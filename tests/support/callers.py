"""Django's test client as each kind of caller, held to the CSRF check as a browser is."""

from django.test import Client

from dashboard.access import accounts, tokens
from dashboard.access.policy import Role

PASSWORD = "plums in the icebox"


def nobody(address="127.0.0.1", **headers):
    return Client(enforce_csrf_checks=True, headers={"Host": "localhost"} | headers, REMOTE_ADDR=address)


def bearer(role, name=None, seconds=None):
    return nobody(Authorization=f"Bearer {tokens.create(name or role, Role(role), seconds)}")


def csrf(client):
    return {"X-CSRFToken": client.cookies["csrftoken"].value}


def log_in(client, name, password=PASSWORD, headers=None, **fields):
    client.get("/login")
    return client.post(
        "/login", {"username": name, "password": password, **fields}, headers=csrf(client) | (headers or {})
    )


def person(role, name=None):
    client = nobody()
    assert log_in(client, accounts.create(name or role, Role(role), PASSWORD).name).status_code == 302
    return client
