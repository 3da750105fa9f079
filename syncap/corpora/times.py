"""Times within a video, as people write them."""

import re

_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]?\d(?:[.,]\d+)?)")
_SECONDS = re.compile(r"([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d\d?)?)\s*(?:s|secs?|seconds?)?")
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")


def seconds(typed: str) -> float | None:
    """`83.5`, `83,5`, `83.5 s`, `1:23.5` or `00:01:23,500` in seconds, and None for a blank."""
    if not typed:
        return None
    if len(typed) < 40:
        if clock := _CLOCK.fullmatch(typed):
            hours, minutes, rest = (float(part.replace(",", ".")) for part in clock.groups("0"))
            if hours >= 24 and not rest:
                raise ValueError(
                    f"the time '{typed}' is over a day. A spreadsheet makes that of minutes and "
                    f"seconds: write {typed.rpartition(':')[0]}, or a number of seconds."
                )
            return round(3600 * hours + 60 * minutes + rest, 6)
        if number := _SECONDS.fullmatch(typed.lower()):
            if _THOUSANDS.fullmatch(number[1]):
                raise ValueError(
                    f"the time '{typed}' is ambiguous. Write {number[1].replace(',', '.')} "
                    f"or {number[1].replace(',', '')}."
                )
            return round(float(number[1].replace(",", ".")), 6)
    raise ValueError(f"'{typed:.40}' is not a time. Write seconds (83.5), or 00:01:23.5.")
