from collections.abc import Sequence

import msgspec


class Figure(msgspec.Struct, frozen=True):
    name: str
    value: float
    unit: str
    peer: str = ""
    peers_value: float | None = None
    most: float | None = None
    most_ratio: float | None = None
    note: str = ""

    @property
    def ratio(self) -> float | None:
        return self.value / self.peers_value if self.peers_value else None

    @property
    def is_met(self) -> bool | None:
        limits = [(self.value, self.most), (self.ratio or 0.0, self.most_ratio)]
        verdicts = [value <= limit for value, limit in limits if limit is not None]
        return all(verdicts) if verdicts else None

    def row(self) -> str:
        beside = f"{self.ratio:.3g} x {self.peer} ({self.peers_value:,.4g})" if self.ratio is not None else ""
        limits = [f"{limit:g} {unit}" for limit, unit in ((self.most, self.unit), (self.most_ratio, "x")) if limit]
        verdict = "" if self.is_met is None else f"{'met' if self.is_met else 'MISSED'}: {', '.join(limits) or 'none'}"
        return f"  {self.name:56} {self.value:9,.1f} {self.unit:6} {beside:42} {verdict:24} {self.note}".rstrip()


def p95(values: Sequence[float]) -> float:
    return sorted(values)[(len(values) * 95 - 1) // 100]
