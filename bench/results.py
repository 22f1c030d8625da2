"""Measurements, the targets they are held to, and the table of both."""

from collections import Counter
from dataclasses import dataclass, field
from statistics import median
from typing import Literal

# rlaunch is judged against the fastest rival. An aside is only shown.
Role = Literal["ours", "rival", "aside"]


@dataclass
class Series:
    name: str
    role: Role
    values: list[float] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    unit: str = "ms"

    @property
    def median(self) -> float:
        return median(self.values)

    def __str__(self) -> str:
        faults = ", ".join(f"{count} {fault}" for fault, count in Counter(self.faults).items())
        if not self.values:
            return " or ".join(dict.fromkeys(self.faults))
        figure = f"{self.median:,.{1 if self.median < 100 else 0}f} {self.unit}"
        return f"{figure} ({faults})" if faults else figure


@dataclass(frozen=True)
class Target:
    kind: Literal["times faster", "times as long", "at most", "more than rival"]
    amount: float

    def describe(self, unit: str) -> str:
        return {
            "times faster": f"{self.amount:g}x",
            "times as long": f"within {self.amount:g}x",
            "at most": f"{self.amount:,g} {unit}",
            "more than rival": f"+{self.amount:g} {unit}",
        }[self.kind]

    def bound(self, rival: float | None) -> float | None:
        """The most that rlaunch may take, unless that depends on a rival and none finished."""
        if self.kind == "at most":
            return self.amount
        if rival is None:
            return None
        return {
            "times faster": rival / self.amount,
            "times as long": rival * self.amount,
            "more than rival": rival + self.amount,
        }[self.kind]


@dataclass
class Row:
    name: str
    title: str
    nodes: int
    target: Target | None
    series: list[Series]

    @property
    def ours(self) -> Series:
        return next(series for series in self.series if series.role == "ours")

    @property
    def rival(self) -> Series | None:
        finished = [series for series in self.series if series.role == "rival" and series.values]
        return min(finished, key=lambda series: series.median, default=None)

    def ratio(self) -> str:
        is_overhead = self.target and self.target.kind == "more than rival"
        if not self.rival or not self.ours.values:
            return ""
        if is_overhead:
            return f"{self.ours.median - self.rival.median:+.1f} {self.ours.unit}"
        return f"{self.rival.median / self.ours.median:.2f}x"

    def verdict(self) -> str:
        if not self.target:
            return ""
        bound = self.target.bound(self.rival.median if self.rival else None)
        if self.ours.faults:
            outcome = "**missed**"
        elif bound is None:
            outcome = "no peer finished"
        else:
            outcome = "met" if self.ours.median <= bound else "**missed**"
        return f"{self.target.describe(self.ours.unit)}: {outcome}"


def table(rows: list[Row]) -> str:
    lines = [["Work", "rlaunch", "Fastest peer", "Gain", "Target", "Others"], ["---"] * 6]
    for row in rows:
        rival = f"{row.rival.name}: {row.rival}" if row.rival else ""
        others = (f"{each.name}: {each}" for each in row.series if each is not row.ours and each is not row.rival)
        lines.append([row.title, str(row.ours), rival, row.ratio(), row.verdict(), "; ".join(others)])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
