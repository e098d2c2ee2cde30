"""Goes past each limit of a server that has 1 GB of memory. `trials.py limits` runs it."""

import gzip
import io
import json
import resource
import struct
import subprocess
import time
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from harness import Server, serve

MEMORY = 10**9
SECONDS = 10
STUDY = "participant,trial,label,x,y\n" + "".join(
    f"{row // 40},{row // 20},{row // 20 % 2},{row * 37 % 800},{row * 91 % 600}\n" for row in range(400)
)


def zipped(files: dict[str, bytes]) -> bytes:
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def huge_picture() -> bytes:
    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 60_000, 60_000, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(bytes(1000))) + chunk(b"IEND", b"")


def excesses(folder: Path, dataset: str) -> Iterator[tuple[str, str, list[str]]]:
    """Each limit, with the path and curl's arguments that go past it."""

    def upload(name: str, content: bytes) -> list[str]:
        (folder / name).write_bytes(content)
        return ["-F", f"file=@{folder / name}"]

    def body(text: str) -> list[str]:
        (folder / "body").write_text(text)
        return ["--data-binary", f"@{folder / 'body'}"]

    def job(params: dict[str, object]) -> list[str]:
        return body(json.dumps({"analysis": "sequence_svm", "dataset": dataset, "params": params}))

    with (folder / "sparse.csv").open("wb") as sparse:
        sparse.truncate(3 << 30)
    yield "Upload size", "datasets", ["-F", f"file=@{folder / 'sparse.csv'}"]
    yield "Unpacked size", "datasets", upload("rows.csv.gz", gzip.compress(b"1,2\n" * (1 << 22)) * 200)
    yield "Files in an archive", "datasets", upload("many.zip", zipped({f"{n}.csv": b"" for n in range(200_001)}))
    nested = STUDY.encode()
    for depth in range(5):
        nested = zipped({f"{depth}": nested})
    yield "Archives in archives", "datasets", upload("nested.zip", nested)
    yield "A picture's size", "datasets", upload("faces.zip", zipped({f"{n}/a.png": huge_picture() for n in "ab"}))
    yield "JSON size", "jobs", body(" " * (3 << 20))
    yield "JSON nesting", "jobs", body("[" * 100_000)
    yield "JSON nesting in a file", "datasets", upload("deep.json", b'[{"a":' * 100_000)
    many = "participant,trial,label,x,y\n" + "".join(
        f"{n % 50},{n // 5},{n // 5 % 2},{n % 799},{n % 601}\n" for n in range(50_000)
    )
    yield "A job's memory", "jobs", ["-F", "analysis=sequence_svm", *upload("large.csv", many.encode())]
    yield "Storage", "datasets", upload("noise.csv", b"".join(b"%d,%d\n" % (n, n**3 % 1_000_003) for n in range(10**6)))
    yield "Queued jobs", "jobs", job({})


def refusal(server: Server, limit: str, path: str, arguments: list[str]) -> str:
    command = ["curl", "-sS", "--noproxy", "*", "--max-time", str(SECONDS), *arguments, f"{server.url}/api/v1/{path}"]
    began = time.perf_counter()
    reply = subprocess.check_output([*command, "-H", f"Authorization: {server.session.headers['Authorization']!s}"])
    seconds, problem = time.perf_counter() - began, json.loads(reply)
    assert 400 <= problem["status"] < 500 and server.get("/readyz").ok, problem
    return f"{limit}: {problem['status']} in {1000 * seconds:.0f} ms. {problem['detail']}"


def exceed_each_limit(url: str, folder: Path) -> Iterator[str]:
    flags = ["--workers", "0", "--max-queued-jobs", "3", "--max-project-storage", "2MB", "--max-requests", "60"]
    with serve("--database-url", url, *flags) as server:
        resource.prlimit(server.pid, resource.RLIMIT_DATA, (MEMORY, MEMORY))
        dataset = server.post("/datasets", files={"file": ("study.csv", STUDY)})["id"]
        for limit, path, arguments in excesses(folder, dataset):
            for _ in range(3 if limit == "Queued jobs" else 0):
                server.post("/jobs", json={"analysis": "sequence_svm", "dataset": dataset})
            yield refusal(server, limit, path, arguments)
        while server.session.get(f"{server.url}/api/v1/me").ok:
            pass
        yield refusal(server, "Requests", "me", [])
        yield f"Peak memory: {server.peak_megabytes():.0f} MB"
