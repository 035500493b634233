"""Reads one JSON document, an item at a time if it is a list."""

from collections.abc import Iterator
from typing import Any

from lifecycle.domain.audit.forms import LISTS
from lifecycle.sources.saved.cursor import Cursor

# A value, and the fields of the list that it is an item of, as far as they have been read.
Document = tuple[Any, dict[str, Any] | None]


def read_json(cursor: Cursor) -> Iterator[Document]:
    if cursor.next_character() == "[":
        yield from _items(cursor, {})
        return
    fields: dict[str, Any] = {}
    is_list = False
    for _ in _members(cursor, "{", "}"):
        key = str(cursor.json_value())
        cursor.expect(":")
        holds_many = may_be_list(fields) if key == "items" else key in LISTS and "apiVersion" not in fields
        if holds_many and cursor.next_character() == "[":
            is_list = True
            yield from _items(cursor, fields)
        else:
            fields[key] = cursor.json_value()
    yield fields | {"items": []} if is_list else fields, None


def may_be_list(fields: dict[str, Any]) -> bool:
    return str(fields.get("kind", "List")).endswith("List")


def _items(cursor: Cursor, of: dict[str, Any]) -> Iterator[Document]:
    for _ in _members(cursor, "[", "]"):
        yield cursor.json_value(), of


def _members(cursor: Cursor, opening: str, closing: str) -> Iterator[None]:
    cursor.expect(opening)
    while cursor.next_character() != closing:
        yield
        if cursor.expect("," + closing) == closing:
            return
    cursor.expect(closing)
