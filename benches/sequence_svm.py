"""Times `sequence_svm` beside the Python peer, on generated studies and the same cores.

cargo build --release && python benches/sequence_svm.py
"""

import argparse
import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import SHARED, Json, print_header, print_row, serve, timed

FRAME = (1920, 1080)
ENCODINGS = ("grid", "percentile", "amplitude")
# People, scanpaths of each, fixations in each, classes.
STUDIES = {
    "48x750": (24, 2, 750, 2),
    "200x65": (20, 10, 65, 2),
    "1000x15": (100, 10, 15, 2),
    "200x65x5": (20, 10, 65, 5),
}


def generate(path: Path, people: int, trials: int, fixations: int, classes: int) -> None:
    """Random walks whose step and return to the centre depend a little on the class, and as much on the person."""
    random = np.random.default_rng(people * fixations + classes)
    tables = []
    for person in range(people):
        habit = random.normal(0, 0.15)
        for trial in range(trials):
            label, count = (trial + person) % classes, round(fixations * random.uniform(0.8, 1.2))
            lengths = random.lognormal(4.8 + habit + 0.12 * label, 0.7, count)
            lengths[::2] *= 1 + 0.15 * (label % 2)
            steps = lengths * np.exp(2j * np.pi * random.random(count))
            walk = np.cumsum(np.column_stack([steps.real, steps.imag]), axis=0) + np.divide(FRAME, 2)
            x, y = np.abs((walk + FRAME) % np.multiply(FRAME, 2) - FRAME).round(1).T
            durations = random.lognormal(5.4 + habit / 2, 0.4, count).round()
            names = {"participant": f"p{person:03}", "trial": trial, "stimulus": f"s{trial}", "label": f"c{label}"}
            times = {"onset_ms": np.cumsum(durations + 30) - durations, "duration_ms": durations, "fold": person % 10}
            tables.append(pd.DataFrame(names | {"x": x, "y": y} | times))
    pd.concat(tables).to_csv(path, index=False)


def peer(path: Path, encoding: str, *flags: str) -> Json:
    """The peer times itself, without starting Python, its pool or reading the file."""
    script = SHARED / "peers/sequence_svm.py"
    command = [sys.executable, str(script), str(path), "--frame", *map(str, FRAME), "--encoding", encoding, *flags]
    report: Json = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return report


def equal_cells(job: Json, report: Json) -> str:
    ours = [cell["right"] for cell in job["result"]["sweep"] if cell["encoding"] == report["encoding"]]
    gaps = np.abs(ours - np.ravel(report["right_by_alphabet_and_ngram"]))
    return f"{np.mean(gaps == 0):.0%} of cells equal"


def compare(name: str, path: Path, jobs: list[str], encodings: list[str]) -> None:
    def report(job: str, ours: float, theirs: float | None, target: str, remark: str) -> None:
        beside = [f"{theirs:.2f}", f"{theirs / ours:.1f}x"] if theirs else ["", ""]
        print_row([name, job, f"{ours:.3f}", *beside, target, remark])

    with serve() as server:
        run = partial(server.run, "sequence_svm", server.upload(path))
        like_peer = {"frame": FRAME, "fold_column": "fold", "class_weight": "none", "permutations": 0}
        nested = {}
        for encoding in encodings:
            seconds, job = timed(partial(run, like_peer | {"model": "best_cell", "encodings": [encoding]}), 9)
            if "nested" in jobs:
                theirs = peer(path, encoding, "--nested")
                nested[encoding] = theirs["seconds"]
                remark = f"{equal_cells(job, theirs)}; {job['result']['right']} and {theirs['nested_right']} right"
                report(f"`best_cell`, {encoding}", seconds, theirs["seconds"], "20x", remark)
        if "usual" in jobs:
            theirs = peer(path, encodings[-1], "--pipeline", "usual")
            report("the same, usual pipeline", seconds, theirs["seconds"], "150x", equal_cells(job, theirs))
        if "default" in jobs:
            seconds, job = timed(partial(run, {"frame": FRAME}), 3)
            remark = f"{job['result']['permutations']} permutations; peak {server.peak_megabytes():.0f} MB"
            target = "2x" if job["result"]["n"] <= 250 else "under 2 GB"
            all_three = sum(nested.values()) if len(nested) == len(ENCODINGS) else None
            report("default job", seconds, all_three, target, remark)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--study", action="append", choices=STUDIES)
    parser.add_argument("--job", action="append", choices=["nested", "usual", "default"])
    parser.add_argument("--encoding", action="append", choices=ENCODINGS)
    arguments = parser.parse_args()
    print_header("Study", "Job", "Scanlab (s)", "Peer (s)", "Ratio", "Target", "Answers")
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.study or STUDIES:
            path = Path(folder) / f"{name}.csv"
            generate(path, *STUDIES[name])
            compare(name, path, arguments.job or ["nested", "usual", "default"], arguments.encoding or list(ENCODINGS))


if __name__ == "__main__":
    main()
