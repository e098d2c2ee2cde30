"""The one format in which benchmarks report, and its table."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

COLUMNS = ("Job", "Size", "HTTP", "Form", "`run`", "Peak, MB", "Peer", "Its time", "Ratio", "Target", "Remarks")


@dataclass
class Timing:
    """Scanlab's seconds through each interface, and the server's peak memory."""

    http: float
    megabytes: float
    form: float | None = None
    run: float | None = None


@dataclass
class Row:
    job: str
    size: str
    ours: Timing
    peer: str = ""
    peer_seconds: float | None = None
    # The least ratio that we aim at.
    target: float = 2
    # What was checked to be equal, and the share of the work on which a slow peer was timed.
    remark: str = ""

    def cells(self) -> list[str]:
        times = [duration(seconds) for seconds in (self.ours.http, self.ours.form, self.ours.run)]
        beside = ["", "", ""]
        if self.peer_seconds:
            ratio = self.peer_seconds / self.ours.http
            shown = f"{ratio:,.0f}x" if ratio >= 30 else f"{ratio:.{1 if ratio >= 0.05 else 2}f}x"
            beside = [
                duration(self.peer_seconds),
                shown if ratio >= self.target else f"**{shown}**",
                f"{self.target:g}x",
            ]
        return [self.job, self.size, *times, f"{self.ours.megabytes:,.0f}", self.peer, *beside, self.remark]


# Takes a scratch folder and the scale, 1 for the usual size or 10, and raises if answers differ.
Part = Callable[[Path, int], Iterator[Row]]


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return (
        f"{1000 * seconds:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s" if seconds < 100 else f"{seconds:,.0f} s"
    )
