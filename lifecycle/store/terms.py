"""Labels and finalizers as one text column, which both databases search the same way."""

from django.db.models import Value
from django.db.models.functions import StrIndex
from django.db.models.lookups import GreaterThan

from lifecycle.domain.state import State


def terms_of(state: State) -> str:
    lines = [f"l:{key}={value}" for key, value in state.labels.items()]
    lines += [f"f:{name}" for name in state.finalizers]
    return "\n" + "\n".join(lines).replace("\x00", "") + "\n"


def has_finalizer(name: str) -> GreaterThan:
    return _has(f"\nf:{name}\n")


def has_any_finalizer() -> GreaterThan:
    return _has("\nf:")


def has_label(selector: str) -> GreaterThan:
    """`key=value`, or a bare `key` for any value."""
    return _has(f"\nl:{selector}\n" if "=" in selector else f"\nl:{selector}=")


def has_label_value(value: str) -> GreaterThan:
    return _has(f"={value}\n")


def finalizers_in(terms: str) -> list[str]:
    return [line[2:] for line in terms.split("\n") if line.startswith("f:")]


def _has(term: str) -> GreaterThan:
    return GreaterThan(StrIndex("terms", Value(term)), 0)  # LIKE would ignore case on SQLite
