"""The `[late]` table of assignment.toml and of course.toml."""

from datetime import UTC, datetime, timedelta, tzinfo
from decimal import Decimal
from typing import Annotated, Literal
lazy from zoneinfo import ZoneInfo

from msgspec import Meta, Struct


class LatePolicy(Struct, frozen=True):
    """Percentages are of the assignment's maximum."""

    percent_per_day: Decimal = Decimal(0)
    max_percent: Decimal = Decimal(100)
    grace_minutes: Annotated[int, Meta(ge=0, le=10**6)] = 0
    zero_after_days: Annotated[int, Meta(ge=0)] | None = None
    zone: str | None = None  # of times that a download gives without one
    slip_days: Annotated[int, Meta(ge=0, le=1000)] = 0  # free late days, for the whole term
    counts: Literal["latest", "best"] = "latest"  # which of a student's attempts

    def __post_init__(self) -> None:
        for key in ("percent_per_day", "max_percent"):
            percent = getattr(self, key)
            if not (percent.is_finite() and 0 <= percent <= 100):
                raise ValueError(f"{key} must be from 0 to 100")
        if self.zone is not None:
            try:
                ZoneInfo(self.zone)
            except KeyError, ValueError, OSError:
                raise ValueError('zone must name a time zone, such as "America/Chicago"') from None

    @property
    def penalises(self) -> bool:
        return bool(self.percent_per_day and self.max_percent) or self.zero_after_days is not None

    def zone_of(self, due: datetime | None) -> tzinfo:
        """Return the zone of the times that a download gives without one."""
        return ZoneInfo(self.zone) if self.zone else (due and due.tzinfo) or UTC

    def days_late(self, due: datetime, submitted: datetime) -> int:
        """Return how many spans of 24 hours were begun after the grace period."""
        overdue = submitted - due - timedelta(minutes=self.grace_minutes)
        return max(0, -(-overdue // timedelta(days=1)))

    def percent(self, days_late: int) -> Decimal:
        if self.zero_after_days is not None and days_late > self.zero_after_days:
            return Decimal(100)
        return min(self.percent_per_day * days_late, self.max_percent)
