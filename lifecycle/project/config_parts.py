"""What the sections of the configuration file share."""

import difflib
from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

from lifecycle.domain.times import parse_duration

Duration = Annotated[float, BeforeValidator(lambda value: parse_duration(str(value)))]


def refuse_unknown(keys: Iterable[object], known: Iterable[str], what: str = "key") -> None:
    known = list(known)
    for key in keys:
        if key not in known:
            nearest = "".join(difflib.get_close_matches(str(key), known, n=1, cutoff=0))
            hint = f"; the nearest known one is {nearest!r}" if nearest else ""
            raise ValueError(f"unknown {what} {str(key)!r}{hint}")


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if given is None:
            return {}
        if not isinstance(given, dict):
            raise ValueError(f"expected keys such as {next(iter(cls.model_fields))!r}")
        refuse_unknown(given, cls.model_fields)
        return {key: value for key, value in given.items() if value is not None}  # `rules:` with nothing under it
