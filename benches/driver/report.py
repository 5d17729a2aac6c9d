"""Prints figures as Markdown tables, and keeps count of the targets."""

from collections.abc import Iterable, Sequence

_missed: list[str] = []


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print()
    for row in [header, ["---"] * len(header), *rows]:
        print("|", " | ".join(map(str, row)), "|")
    print(flush=True)


def target(claim: str, holds: bool) -> None:
    print("ok    " if holds else "MISSED", claim, flush=True)
    if not holds:
        _missed.append(claim)


def conclude() -> int:
    """The exit code."""
    print("\nMissed:" if _missed else "\nEvery target holds.", *_missed, sep="\n  ")
    return int(bool(_missed))
