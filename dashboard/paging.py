"""Pages by key, so that a deep page costs no more than the first, and new rows do not shift the old ones."""

from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar

from django.db.models import Model, QuerySet

T = TypeVar("T")
M = TypeVar("M", bound=Model)


class Slice(NamedTuple, Generic[T]):
    items: list[T]
    after: int | None  # where the next page starts, if there is one


def cut(found: Sequence[T], limit: int, key: Callable[[T], int]) -> Slice[T]:
    """`found` holds one more than `limit` if there is a next page."""
    return Slice(list(found[:limit]), key(found[limit - 1]) if len(found) > limit else None)


def newest_first(rows: QuerySet[M], after: int | None, limit: int) -> Slice[M]:
    rows = rows if after is None else rows.filter(pk__lt=after)
    return cut(list(rows.order_by("-pk")[: limit + 1]), limit, lambda row: row.pk)
