"""Generated gaze, and trackers' exports of any size, for benches/trackers.py."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]
SCREEN = (1920, 1080)


def gaze(random: np.random.Generator, rate_hz: int, seconds: int) -> tuple[Array, Array]:
    """Noisy positions, and each sample's event: even numbers are fixations, and odd ones saccades."""
    events = 8 * seconds
    lengths_ms = np.where(np.arange(events) % 2, random.uniform(25, 55, events), random.lognormal(5.6, 0.4, events))
    edges = np.concatenate([[0], np.cumsum(lengths_ms)])
    targets = np.repeat(random.uniform(0.1, 0.9, (events // 2 + 1, 2)) * SCREEN, 2, axis=0)[: len(edges)]
    times = np.arange(rate_hz * seconds) * 1000 / rate_hz
    positions = np.column_stack([np.interp(times, edges, axis) for axis in targets.T])
    return positions + random.normal(0, 0.3, positions.shape), np.searchsorted(edges, times, side="right") - 1


def write(path: Path, parts: Iterator[str], megabytes: int) -> Path:
    with path.open("w", encoding="utf-8") as file:
        while file.tell() < megabytes * 1e6:
            file.write(next(parts))
    return path


def asc() -> Iterator[str]:
    """One eye at 1000 Hz, in trials of a minute."""
    random = np.random.default_rng(1)
    yield f"** CONVERTED FROM bench.edf\nMSG\t1 DISPLAY_COORDS 0 0 {SCREEN[0] - 1} {SCREEN[1] - 1}\n"
    for trial in count(1):
        positions, events = gaze(random, 1000, 60)
        pupils = 900 + np.cumsum(random.integers(-1, 2, len(events)))
        start = 1_000_000 + 61_000 * trial
        rows = zip(count(start), positions.tolist(), pupils.tolist())
        lines = [f"{time}\t{x:7.1f}\t{y:7.1f}\t{pupil:7.1f}\t...\n" for time, (x, y), pupil in rows]
        for run in np.split(np.arange(len(events)), np.flatnonzero(np.diff(events)) + 1):
            if events[run[0]] % 2 == 0:
                first, last, (x, y) = start + run[0], start + run[-1], positions[run].mean(axis=0)
                lines[run[0]] = f"SFIX R   {first}\n{lines[run[0]]}"
                lines[run[-1]] += f"EFIX R   {first}\t{last}\t{len(run)}\t{x:7.1f}\t{y:7.1f}\t    900\n"
        settings = "GAZE\tRIGHT\tRATE\t1000.00\tTRACKING\tCR\tFILTER\t2"
        yield (
            f"MSG\t{start - 5} TRIALID {trial}\nMSG\t{start - 2} RECCFG CR 1000 2 1 R\n"
            f"START\t{start} \tRIGHT\tSAMPLES\tEVENTS\nEVENTS\t{settings}\nSAMPLES\t{settings}\n{''.join(lines)}"
            f"END\t{start + 60_000} \tSAMPLES\tEVENTS\tRES\t  38.00\t  38.00\n"
        )


def tobii() -> Iterator[str]:
    """Pro Lab's data export at 300 Hz, with most of its columns ticked."""
    random = np.random.default_rng(2)
    calibrations = [
        f"Average {step} {measure} [{unit}]"
        for step in ("calibration", "validation")
        for measure in ("accuracy", "precision SD", "precision RMS")
        for unit in ("mm", "°", "px")
    ]
    fixed = {"Sensor": "Eye Tracker", "Project name": "Bench", "Export date": "2026-01-01"}
    fixed |= {"Recording resolution width [px]": "1920", "Recording resolution height [px]": "1080"}
    fixed |= {"Recording Fixation filter name": "Tobii I-VT (Fixation)", "Validity left": "Valid"}
    fixed |= {"Validity right": "Valid", "Event": "", "Event value": ""} | dict.fromkeys(calibrations, "0.42")
    pixels = [f"Gaze point {eye}{axis} [DACS px]" for eye in ("", "left ", "right ") for axis in "XY"]
    eyes = [f"{eye} {axis}" for eye in ("left", "right") for axis in "XYZ"]
    directions = [f"Gaze direction {eye} [DACS norm]" for eye in eyes]
    places = [f"Eye position {eye} [DACS mm]" for eye in eyes]
    header = ["Recording timestamp [μs]", "Computer timestamp [μs]", "Participant name", "Recording name", *fixed]
    header += [*pixels, *directions, *places, "Pupil diameter left [mm]", "Pupil diameter right [mm]"]
    header += ["Presented Stimulus name", "Eye movement type", "Eye movement event duration [ms]"]
    header += ["Eye movement type index", "Fixation point X [DACS px]", "Fixation point Y [DACS px]"]
    yield "\t".join(header) + "\r\n"
    measured = "\t".join(["%.0f"] * 6 + ["%.5f"] * 6 + ["%.1f"] * 6 + ["%.3f"] * 2)
    for trial in count():
        positions, events = gaze(random, 300, 30)
        drift = np.cumsum(random.normal(0, 0.002, (len(events), 14)), axis=0) + ([0.3] * 6 + [300] * 6 + [3] * 2)
        numbers = np.hstack([np.tile(positions, 3), drift]).tolist()
        described = {}
        for event in np.unique(events):
            own = positions[events == event]
            kind, place = ("Saccade", "\t") if event % 2 else ("Fixation", "{:.0f}\t{:.0f}".format(*own.mean(axis=0)))
            described[event] = f"image{trial % 20}\t{kind}\t{len(own) * 10 // 3}\t{200 * trial + event // 2}\t{place}"
        names = "\t".join([f"P{trial // 20}", f"Recording{trial // 20}", *fixed.values()])
        times = range(trial % 20 * 30_000_000, 2**40, 3333)
        yield "".join(
            f"{time}\t{time + 8_000_000}\t{names}\t{measured % tuple(row)}\t{described[event]}\r\n"
            for time, row, event in zip(times, numbers, events.tolist(), strict=False)
        )
