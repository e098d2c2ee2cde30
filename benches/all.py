"""Runs every benchmark beside its peer, at the usual size and at ten times that, and prints one table.

pip install -r benches/requirements.txt && cargo build --release && python benches/all.py
"""

import argparse
import importlib
import itertools
import logging
import tempfile
import traceback
import warnings
from pathlib import Path

from harness import print_header, print_row
from rows import COLUMNS, Part

MODULES = ("sequence_svm", "prototypes", "tables", "trackers", "portals", "server")


def parts_of(module: str) -> dict[str, Part]:
    return {f"{module}.{part.__name__}": part for part in importlib.import_module(module).PARTS}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="MODULE[.PART]", default=MODULES, help=", ".join(MODULES))
    parser.add_argument("--scale", type=int, choices=(1, 10), action="append", help="by default both")
    parser.add_argument("--list", action="store_true", help="name the parts, and run none")
    arguments = parser.parse_args()
    chosen: dict[str, Part] = {}
    for wanted in arguments.parts:
        module = wanted.partition(".")[0]
        offered = parts_of(module) if module in MODULES else {}
        found = {name: part for name, part in offered.items() if wanted in (module, name)}
        chosen |= found or parser.error(f"{wanted} is none of {', '.join(offered or MODULES)}")
    if arguments.list:
        print(*chosen, sep="\n")
        return
    # Talk would slow the peers.
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    print_header(*COLUMNS)
    failed = []
    for (name, part), scale in itertools.product(chosen.items(), arguments.scale or (1, 10)):
        with tempfile.TemporaryDirectory() as folder:
            try:
                for row in part(Path(folder), scale):
                    print_row(row.cells())
            except Exception:  # noqa: BLE001 - the other parts go on, and the run still fails
                traceback.print_exc()
                failed.append(f"{name} at scale {scale}")
    if failed:
        raise SystemExit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
