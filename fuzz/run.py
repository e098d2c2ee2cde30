"""Runs `cargo fuzz` on each parser, starting from the heads of the reference files in ../shared.

python fuzz/run.py [--seconds 180] [PARSER ...]
"""

import argparse
import gzip
import json
import os
import subprocess
import zipfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PACKAGE = ROOT / "fuzz/.package"
DATA = ROOT.parent / "shared/data"
LONGEST = 16_000
# Short ASCII inputs are tried far faster, as no encoding has to be guessed.
ROUNDS: tuple[list[str], ...] = ([], ["-only_ascii=1", "-max_len=3000"])
SOURCES = {
    "gaze": ["gaze/exports/*.*", "gaze/exports/bids", "gaze/*/*.csv*"],
    "gestures": ["gestures/*.gz", "gestures/*.zip"],
    "table": ["tables/*.csv*", "tables/heart_scale", "tables/*json*.zip"],
    "any": ["gaze/exports/*.*", "gestures/*.zip", "tables/*.zip"],
    "text": [],
}
TYPED = [
    "doi:10.5281/zenodo.1234",
    "https://example.org/dataset.xhtml?persistentId=doi:10.1/ABC&version=2.0",
    "*.csv data/a.csv",
    "[::1]:8080",
    "support: 394 x 419 mm\nframe: 5 1/2 x 4 in",
    json.dumps({"alphabet": {"min": 2, "max": 5}, "where": {"x": [1, "a"]}, "frame": [0, 0, 9, 9]}),
    json.dumps({"columns": {"x": "GazeX"}, "screen": {"width_px": 800}}),
]


def head(content: bytes) -> bytes:
    """The header, and rows from further in, where a tracker's samples are."""
    if len(content) <= LONGEST:
        return content
    lines, middle = content[: LONGEST // 2].splitlines(True), content[len(content) // 2 :][: LONGEST // 4]
    return b"".join(lines[:-1] + middle.splitlines(True)[1:-1])


def seeds(parser: str) -> Iterator[bytes]:
    if parser == "text":
        yield from map(str.encode, TYPED)
    for path in (path for pattern in SOURCES[parser] for path in DATA.glob(pattern)):
        if path.is_dir():
            files = [(str(file.relative_to(path)), file.read_bytes()) for file in path.rglob("*.*")]
        elif path.suffix == ".zip":
            archive = zipfile.ZipFile(path)
            files = [(name, archive.read(name)) for name in archive.namelist() if not name.endswith("/")][:3]
        else:
            files = [(path.name, path.read_bytes())]
        plain = (
            (name.removesuffix(".gz"), gzip.decompress(data) if name.endswith(".gz") else data) for name, data in files
        )
        yield b"\n".join(b"=== %s\n%s" % (name.encode(), head(data)) for name, data in plain)


if __name__ == "__main__":
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("--seconds", type=int, default=180, help="for each of two rounds")
    flags.add_argument("parsers", nargs="*", metavar="PARSER", help=", ".join(SOURCES))
    arguments = flags.parse_args()
    for name in arguments.parsers or SOURCES:
        corpus = PACKAGE / "corpus" / name
        corpus.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(seeds(name)):
            (corpus / f"seed-{number}").write_bytes(seed)
        # Scanlab has no unsafe code for a sanitizer to watch, and without one stable Rust will do.
        build = ["cargo", "fuzz", "run", "--sanitizer", "none", "--codegen-units", "16", "--fuzz-dir", str(PACKAGE)]
        limits = [f"-max_total_time={arguments.seconds}", "-timeout=20", "-print_final_stats=1", "-verbosity=0"]
        environment = os.environ | {"PARSER": name, "RAYON_NUM_THREADS": "1"}
        for own in ROUNDS:
            subprocess.run([*build, "parsers", str(corpus), "--", *limits, *own], cwd=ROOT, env=environment, check=True)
