"""Prints results as Markdown."""

from collections.abc import Iterable


def start(title: str, *headings: str) -> None:
    print(f"\n## {title}\n")
    row(headings)
    print("|---" * len(headings) + "|")


def row(cells: Iterable[object]) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def duration(seconds: float) -> str:
    if abs(seconds) >= 1:
        return f"{seconds:.3g} s"
    if abs(seconds) >= 1e-3:
        return f"{seconds * 1e3:.3g} ms"
    return f"{seconds * 1e6:.0f} µs"


def fraction(own: float, peer: float) -> str:
    """`own` as a fraction of `peer`."""
    if own <= 0:
        return "below the noise"
    return f"1/{peer / own:.3g}" if own < peer else f"{own / peer:.2g}x"
