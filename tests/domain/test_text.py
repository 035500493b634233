import pytest
from hypothesis import given
from hypothesis import strategies as st

from lifecycle.domain import text


@pytest.mark.parametrize(
    "said",
    [
        "dial postgres://app:hunter22@db:5432/orders failed",
        "dial redis://:hunter22@db failed",
        "dial amqp://app:p@hunter22@db failed",
        "header Authorization: Bearer hunter22abcdef was refused",
        "host=db password=hunter22 sslmode=off",
        'body {"client_secret": "hunter22 and more"}',
        r"body {\"api_key\":\"hunter22\"}",
        "DB_PASSWORD: hunter22",
        "password: hunter",
        "bad password: hunter22: login failed",
        pytest.param(f"eyJ{'a' * 1100}.eyJhunter22{'b' * 1100}.sig", id="JWT with a long header"),
        "secret=hunter22XY",
        "client_secret=hunter",
        "Bearer hunterhunterhunterhunter",
        "aws_secret_access_key = hunter22",
        "GET https://store.test/x?sv=1&sig=hunter22%3D&se=2",
        "session-eyJhbGciOiJIUzI1NiJ9.hunter22.abc",
        "with eyJhbGciOiJIUzI1NiJ9.hunter22.abc-def",
        "-----BEGIN RSA PRIVATE KEY-----\nhunter22\n-----END RSA PRIVATE KEY-----",
        "ghp_hunter22hunter22hunter22",
        "x" * 2030 + " https://app:hunter22hunter22@db",
    ],
)
def test_credentials_are_masked(said):
    assert "hunt" not in text.message(said)


@pytest.mark.parametrize(
    "said",
    [
        'secrets "db-login" not found',
        "cannot get token: connection refused",
        "failed to refresh token: 401 Unauthorized",
        "cannot fetch token: oauth2: server refused",
        'cannot get secret: "db-login" not found',
        "cannot read password: file is missing",
        'failed to get secret: secrets "login" is forbidden',
        "invalid bearer token, basic authentication is off",
        "Get https://api.example.test:6443/apis?timeout=32s: EOF",
        "secret=shop/db-login key=password",
    ],
)
def test_the_cause_in_an_ordinary_message_is_left_alone(said):
    assert text.message(said) == said


@given(st.text() | st.text("passwordtoken=:/@\"' eyJ-", max_size=60).map(lambda piece: piece * 200))
def test_any_message_is_bounded_and_storable(said):
    kept = text.message(said)
    assert len(kept) <= text.MESSAGE_LIMIT
    assert "\x00" not in kept


def test_a_line_for_the_terminal_shows_control_characters():
    assert text.one_line("a\x1b[2J\nb\u202ec → d") == r"a\x1b[2J b\u202ec → d"


def test_an_enumeration_is_cut():
    assert [text.enumeration(list("abcde"[:n])) for n in (0, 1, 2, 5)] == ["", "a", "a and b", "a, b, c and 2 more"]
