"""Times to the nanosecond, which `datetime` cannot hold, and Snowflake's input formats."""

import calendar
import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo

SECOND = 10**9
MINUTE = 60 * SECOND
DAY = 86_400 * SECOND
EPOCH = date(1970, 1, 1)

_MONTHS = [name.upper() for name in calendar.month_abbr]
_CLOCK = r"(?P<H>\d\d?)(?::(?P<I>\d\d?)(?::(?P<S>\d\d?)(?:\.(?P<F>\d*))?)?)?"
_ZONE = r" ?(?:(?P<Z>Z)|(?P<ZH>[+-]\d\d)(?::?(?P<ZM>\d\d))?)?"
_AUTO_TIME = [re.compile(r"(?=.*:)" + _CLOCK + _ZONE, re.ASCII)]
_AUTO = [
    re.compile(pattern, re.ASCII)
    for pattern in (
        r"(?P<Y>\d{4})-(?P<M>\d\d?)-(?P<D>\d\d?)(?:[T ]" + _CLOCK + _ZONE + ")?",
        r"(?P<M>\d\d?)/(?P<D>\d\d?)/(?P<Y>\d{4})(?: " + _CLOCK + ")?",
        r"(?P<D>\d\d?)-(?P<N>[A-Za-z]{3})-(?P<Y>\d{4})",
    )
]
_ELEMENTS = {
    "YYYY": r"(?P<Y>\d{4})",
    "MON": r"(?P<N>[a-z]{3})",
    "MM": r"(?P<M>\d\d?)",
    "DD": r"(?P<D>\d\d?)",
    "HH24": r"(?P<H>\d\d?)",
    "HH": r"(?P<H>\d\d?)",
    "MI": r"(?P<I>\d\d?)",
    "SS": r"(?P<S>\d\d?)",
    ".FF": r"(?:\.(?P<F>\d*))?",
    "TZH:TZM": _ZONE,
    "TZHTZM": _ZONE,
    "TZH": _ZONE,
}
_ELEMENT = re.compile(
    '"([^"]*)"|(' + "|".join(map(re.escape, _ELEMENTS)) + r")\d?|(.)", re.IGNORECASE
)


@dataclass(frozen=True, order=True)
class Time:
    """A time of day, as nanoseconds since midnight."""

    nanos: int

    @staticmethod
    def parse(text: str, format: str = "AUTO") -> "Time":
        return Time(_read(text, _patterns(format) or _AUTO_TIME).nanos % DAY)

    def __str__(self) -> str:
        seconds, fraction = divmod(self.nanos, SECOND)
        clock = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
        return clock + f".{fraction:09}".rstrip("0").rstrip(".")

    def __repr__(self) -> str:
        return f"Time.parse('{self}')"


@dataclass(frozen=True)
class Timestamp:
    """Nanoseconds since 1970 in UTC, and minutes east of it. No offset means a wall clock."""

    nanos: int
    offset: int | None = None

    @staticmethod
    def parse(text: str, format: str = "AUTO") -> "Timestamp":
        wall = _read(text, _patterns(format) or _AUTO)
        return Timestamp(wall.nanos - (wall.offset or 0) * MINUTE, wall.offset)

    @property
    def wall(self) -> int:
        return self.nanos + (self.offset or 0) * MINUTE

    def date(self) -> date:
        return EPOCH + timedelta(self.wall // DAY)

    def in_zone(self, zone: str) -> "Timestamp":
        """The same instant in a zone; a wall clock is taken to be there already."""
        # Zones are steady at the ends of the calendar, where datetime would overflow.
        seconds = min(max(self.nanos // SECOND, -62_135_000_000), 253_402_000_000)
        moment = datetime(1970, 1, 1) + timedelta(seconds=seconds)
        if self.offset is None:
            shift = ZoneInfo(zone).utcoffset(moment)
        else:
            shift = moment.replace(tzinfo=UTC).astimezone(ZoneInfo(zone)).utcoffset()
        minutes = round((shift or timedelta()).total_seconds() / 60)
        return Timestamp(self.nanos - (minutes * MINUTE if self.offset is None else 0), minutes)

    def zone_text(self, separator: str = ":") -> str:
        if self.offset is None:
            return ""
        hours, minutes = divmod(abs(self.offset), 60)
        return f"{'-' if self.offset < 0 else '+'}{hours:02}{separator}{minutes:02}"

    def __str__(self) -> str:
        return f"{self.date()}T{Time(self.wall % DAY)}{self.zone_text()}"

    def __repr__(self) -> str:
        return f"Timestamp.parse('{self}')"


@cache
def _patterns(format: str) -> list[re.Pattern[str]]:
    def element(match: re.Match[str]) -> str:
        return _ELEMENTS[match[2].upper()] if match[2] else re.escape(match[1] or match[3] or "")

    if format.upper() == "AUTO":
        return []
    return [re.compile(_ELEMENT.sub(element, format), re.IGNORECASE | re.ASCII)]


def _read(text: str, patterns: list[re.Pattern[str]]) -> Timestamp:
    """The wall clock that the text shows, with its offset not yet applied."""
    match = next(filter(None, (pattern.fullmatch(text.strip()) for pattern in patterns)), None)
    if match is None:
        raise ValueError(text)
    get = {key: value for key, value in match.groupdict().items() if value}.get
    month = _MONTHS.index(get("N", "").upper()) or int(get("M", 1))
    hour, minute, second = int(get("H", 0)), int(get("I", 0)), int(get("S", 0))
    day = datetime(int(get("Y", 1970)), month, int(get("D", 1)), hour, minute, second).date()
    nanos = (day - EPOCH).days * DAY + (hour * 3600 + minute * 60 + second) * SECOND
    offset = 0 if get("Z") else None
    if hours := get("ZH"):
        offset = (abs(int(hours)) * 60 + int(get("ZM", 0))) * (-1 if hours[0] == "-" else 1)
    return Timestamp(nanos + int(get("F", "")[:9].ljust(9, "0")), offset)


def render(value: Timestamp, format: str) -> str:
    """TO_VARCHAR with a format."""
    day = value.date()
    seconds, fraction = divmod(value.wall % DAY, SECOND)
    parts = {
        "YYYY": f"{day.year:04}",
        "MON": _MONTHS[day.month].title(),
        "MM": f"{day.month:02}",
        "DD": f"{day.day:02}",
        "HH24": f"{seconds // 3600:02}",
        "HH": f"{seconds // 3600:02}",
        "MI": f"{seconds // 60 % 60:02}",
        "SS": f"{seconds % 60:02}",
        "TZH:TZM": value.zone_text() if value.offset else "Z",
        "TZHTZM": value.zone_text("") if value.offset else "Z",
        "TZH": value.zone_text()[:3] if value.offset else "Z",
    }

    def element(match: re.Match[str]) -> str:
        if not match[2]:
            return match[1] or match[3] or ""
        digits = int(match[0][-1]) if match[0][-1].isdigit() else 9
        return parts.get(match[2].upper(), f".{fraction:09}"[: digits + 1])

    return _ELEMENT.sub(element, format)
