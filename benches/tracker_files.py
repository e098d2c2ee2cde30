"""Generated gaze, and trackers' exports of any size, for benches/trackers.py."""

import gzip
import json
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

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


def fixations() -> Iterator[str]:
    """A tidy table, with 20 trials of 1,000 fixations for each person."""
    random = np.random.default_rng(5)
    yield "participant,trial,stimulus,x,y,onset_ms,duration_ms\n"
    for trial in count():
        x, y = random.uniform(0, SCREEN, (1000, 2)).T.tolist()
        durations = random.integers(80, 500, 1000)
        rows = zip(x, y, np.cumsum(durations + 30) - durations, durations.tolist(), strict=True)
        names = f"P{trial // 20},{trial % 20},image{trial % 20}"
        yield "".join(f"{names},{x:.1f},{y:.1f},{onset},{duration}\n" for x, y, onset, duration in rows)


def samples(random: np.random.Generator, trial: int) -> pd.DataFrame:
    """Twenty seconds at 250 Hz. Each sample also has the number, start, length and centre of its event."""
    positions, events = gaze(random, 250, 20)
    frame = pd.DataFrame(positions.round(2), columns=["x", "y"])
    frame = frame.assign(ms=20_000 * trial + 4 * frame.index, trial=trial + 1, image=f"image{trial}.png")
    frame = frame.assign(number=100 * trial + events // 2 + 1, still=events % 2 == 0)
    event = frame.groupby(events)
    centres = event[["x", "y"]].transform("mean").round(2).add_prefix("centre_")
    pupils = random.normal(3, 0.05, len(frame)).round(3)
    return frame.join(centres).assign(
        start=event.ms.transform("min"), length=4 * event.ms.transform("size"), pupil=pupils
    )


@dataclass
class Format:
    """A table with a row for each of `samples`."""

    name: str
    separator: str
    columns: Callable[[pd.DataFrame], dict[str, Any]]
    # Whether it marks fixations, which are then what is read.
    has_fixations: bool = False

    def write(self, path: Path, megabytes: int, header: bool = True) -> int:
        """Gives the number of fixations, or else of samples."""
        random, rows = np.random.default_rng(6), 0
        with path.open("w", encoding="utf-8", newline="") as file:
            for trial in count():
                own = samples(random, trial)
                table = pd.DataFrame(self.columns(own))
                table.to_csv(file, sep=self.separator, index=False, header=header and trial == 0)
                rows += own.number[own.still].nunique() if self.has_fixations else len(own)
                if file.tell() >= megabytes * 1e6:
                    break
        return rows


def _data_viewer(s: pd.DataFrame) -> dict[str, Any]:
    eye = {"LEFT_GAZE_X": s.x, "LEFT_GAZE_Y": s.y, "LEFT_PUPIL_SIZE": s.pupil, "LEFT_IN_SACCADE": 1 - s.still}
    return {"RECORDING_SESSION_LABEL": "p1", "TRIAL_INDEX": s.trial, "TIMESTAMP": s.ms, "image": s.image} | eye


def _tobii_studio(s: pd.DataFrame) -> dict[str, Any]:
    still = s[s.still]
    return {
        "ParticipantName": "p1",
        "MediaName": s.image,
        "RecordingTimestamp": s.ms,
        "FixationIndex": still.number.astype("Int64"),
        "GazeEventType": np.where(s.still, "Fixation", "Saccade"),
        "GazeEventDuration": s.length,
        "FixationPointX (MCSpx)": still.centre_x,
        "FixationPointY (MCSpx)": still.centre_y,
        "GazePointX (ADCSpx)": s.x,
        "GazePointY (ADCSpx)": s.y,
        "PupilLeft": s.pupil,
    }


def _smi(s: pd.DataFrame) -> dict[str, Any]:
    return {
        "RecordingTime [ms]": s.ms,
        "Trial": s.trial,
        "Stimulus": s.image,
        "Participant": "p1",
        "Category Group": "Eye",
        "Category Right": np.where(s.still, "Fixation", "Saccade"),
        "Index Right": s.number,
        "Pupil Diameter Right [mm]": s.pupil,
        "Point of Regard Right X [px]": s.x,
        "Point of Regard Right Y [px]": s.y,
    }


def _pupil_core(s: pd.DataFrame) -> dict[str, Any]:
    position = {"norm_pos_x": s.x / SCREEN[0], "norm_pos_y": 1 - s.y / SCREEN[1], "base_data": s.ms.astype(str) + "-0"}
    return {"gaze_timestamp": 5000 + s.ms / 1000, "world_index": s.ms // 33, "confidence": 0.98} | position


def _pupil_cloud(s: pd.DataFrame) -> dict[str, Any]:
    names = {"section id": s.trial.map("{:032x}".format), "recording id": "f" * 32}
    return names | {"timestamp [ns]": 1_700_000_000 * 10**9 + s.ms * 10**6, "gaze x [px]": s.x, "gaze y [px]": s.y}


def _gazepoint(s: pd.DataFrame) -> dict[str, Any]:
    fractions = (s[["centre_x", "x", "centre_y", "y"]] / np.repeat(SCREEN, 2)).round(5)
    return {
        "MEDIA_ID": s.trial,
        "MEDIA_NAME": s.image,
        "TIME(2026/01/01 10:00:00.000)": s.ms % 20_000 / 1000,
        "FPOGX": fractions.centre_x,
        "FPOGY": fractions.centre_y,
        "FPOGS": s.start % 20_000 / 1000,
        "FPOGD": (s.ms - s.start) / 1000,
        "FPOGID": s.number,
        "FPOGV": s.still.astype(int),
        "BPOGX": fractions.x,
        "BPOGY": fractions.y,
    }


FORMATS = [
    Format("Data Viewer sample report", "\t", _data_viewer),
    Format("Tobii Studio export", "\t", _tobii_studio, has_fixations=True),
    Format("SMI BeGaze raw data", "\t", _smi, has_fixations=True),
    Format("Pupil Core gaze", ",", _pupil_core),
    Format("Pupil Cloud gaze", ",", _pupil_cloud),
    Format("Gazepoint gaze", ",", _gazepoint, has_fixations=True),
    Format("table of samples", ",", lambda s: {"trial": s.trial, "time_ms": s.ms % 20_000, "x": s.x, "y": s.y}),
]


def bids(folder: Path, megabytes: int) -> tuple[Path, Path, int]:
    """The zipped run, its gzipped table alone, and the number of samples."""
    names, stem = ["timestamp", "x_coordinate", "y_coordinate", "pupil_size"], "sub-01_task-view_recording-eye1_physio"
    table = Format("BIDS", "\t", lambda s: dict(zip(names, (s.ms, s.x, s.y, s.pupil), strict=True)))
    rows, packed = table.write(folder / "plain.tsv", megabytes, header=False), folder / f"{stem}.tsv.gz"
    packed.write_bytes(gzip.compress((folder / "plain.tsv").read_bytes(), 1))
    with zipfile.ZipFile(folder / "bids.zip", "w") as archive:
        archive.write(packed, packed.name)
        archive.writestr(f"{stem}.json", json.dumps({"Columns": names, "SamplingFrequency": 250}))
    return folder / "bids.zip", packed, rows
