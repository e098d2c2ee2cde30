"""Validates a crate of each analysis with roc-validator, and runs the command that each holds.

It needs `pip install requests roc-validator rocrate`, and no network: the contexts are put in line from `rocrate`.
"""

import io
import json
import shlex
import subprocess
import sys
import tempfile
import zipfile
from importlib.resources import files
from pathlib import Path

from harness import BINARY, Json, print_header, print_row, serve

CONTEXT = json.loads((files("rocrate") / "data/ro-crate.jsonld").read_text())["@context"]
RUN_TERMS = {"sha256": "https://w3id.org/ro/terms/workflow-run#sha256"}


def faults(folder: Path, metadata: Json) -> list[str]:
    (folder / "ro-crate-metadata.json").write_text(json.dumps(metadata | {"@context": CONTEXT | RUN_TERMS}))
    validator = [str(Path(sys.executable).with_name("rocrate-validator")), "-y", "validate", "--offline"]
    options = ["-p", "process-run-crate", "-f", "json", "-o", str(folder.parent / "report.json"), str(folder)]
    subprocess.run(validator + options, check=False, capture_output=True)
    report = json.loads((folder.parent / "report.json").read_text())
    return [issue["message"] for issue in report["issues"]] or ([] if report["passed"] else ["it did not pass"])


def main() -> None:
    print_header("Analysis", "Validator's faults", "Reproduces", "Without its instrument")
    all_well = True
    with serve("--demo") as server:
        for job in server.session.get(f"{server.url}/api/v1/jobs").json()["items"]:
            with tempfile.TemporaryDirectory() as scratch:
                folder = Path(scratch) / "crate"
                archive = server.session.get(f"{server.url}/api/v1/jobs/{job['id']}/crate.zip").content
                zipfile.ZipFile(io.BytesIO(archive)).extractall(folder)
                metadata = json.loads((folder / "ro-crate-metadata.json").read_text())
                found = faults(folder, metadata)
                action = next(entity for entity in metadata["@graph"] if entity["@type"] == "CreateAction")
                command = [str(BINARY), *shlex.split(action["description"])[1:]]
                subprocess.run(command, cwd=folder, check=True, capture_output=True)
                is_same = all(
                    path.read_bytes() == (folder / "reproduced" / path.name).read_bytes()
                    for path in (folder / "results").iterdir()
                )
                # Shows that the validator can fail.
                del action["instrument"]
                is_caught = bool(faults(folder, metadata))
                print_row([job["analysis"], found or "none", is_same, "fails" if is_caught else "passes"])
                all_well &= not found and is_same and is_caught
    sys.exit(not all_well)


if __name__ == "__main__":
    main()
