"""The slowest tests of a run of pytest, each with its hottest line."""

import re
from typing import Dict, List, Optional

from ._result import Result

_SHOWN = 5
_HOTTEST = re.compile(r"^Hottest lines:\n +(.*)", re.MULTILINE)


def _hottest_line(result: Result, label: str) -> Optional[str]:
    exactly = "^" + re.sub(r"([.[\\()*+?{|^$])", r"\\\1", label) + "$"
    found = _HOTTEST.search(result.report(label=f"request={exactly}", limit=1))
    return found.group(1) if found else None


def describe(result: Result, seconds: Dict[str, float]) -> List[str]:
    """`seconds` has each test's, by its id."""
    sampled = result.labels.get("request", {})
    lines = ["Slowest tests:"] if seconds else []
    for test in sorted(seconds, key=lambda test: -seconds[test])[:_SHOWN]:
        hottest = _hottest_line(result, test) if test in sampled else None
        lines += [f"  {seconds[test]:6.2f} s  {test}", f"{'':12}{hottest or 'no samples'}"]
    return lines
