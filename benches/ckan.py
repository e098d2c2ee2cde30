"""Imports from, and deposits at, a real CKAN that this script starts on loopback. docs/portals.md has the set-up.

Usage: ckan.py TOOLS CKAN_VENV POSTGRES_URL, where TOOLS has Solr 9 and Redis, and the database is empty.
"""

import io
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import requests
from harness import Json, Server, serve
from simulated import study


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def wait_for(url: str) -> None:
    for _ in range(600):
        with suppress(requests.ConnectionError):
            if requests.get(url).ok:
                return
        time.sleep(1)
    raise TimeoutError(url)


@contextmanager
def running_ckan(tools: Path, venv: Path, postgres: str) -> Iterator[tuple[str, str]]:
    """Its address, and an administrator's token."""
    web, solr, stop, redis = (free_port() for _ in range(4))
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        log = stack.enter_context((folder / "log").open("w"))
        environment = os.environ | {
            "PATH": f"{tools}/bin:{os.environ['PATH']}",
            "LD_LIBRARY_PATH": f"{tools}/lib",
            "STOP_PORT": str(stop),
            "SOLR_PID_DIR": str(folder),
            "SOLR_LOGS_DIR": str(folder),
        }

        def start(*command: object) -> None:
            process = subprocess.Popen(list(map(str, command)), cwd=folder, env=environment, stdout=log, stderr=log)
            stack.callback(process.wait)
            stack.callback(process.terminate)

        def ckan(*arguments: str) -> str:
            command = [str(venv / "bin/ckan"), *arguments]
            return subprocess.check_output(command, cwd=folder, env=environment, text=True)

        home, shipped = folder / "solr", tools / "libexec/apache-solr/server/solr"
        shutil.copytree(shipped / "configsets/_default/conf", home / "ckan/conf")
        shutil.copy(shipped / "solr.xml", home)
        shutil.copy(
            next(venv.glob("lib/*/site-packages/ckan/config/solr/schema.xml")), home / "ckan/conf/managed-schema.xml"
        )
        (home / "ckan/core.properties").write_text("name=ckan\n")
        start(tools / "bin/solr", "start", "-f", "--force", "-p", solr, "--solr-home", home)
        start(tools / "bin/redis-server", "--bind", "127.0.0.1", "--port", redis, "--save", "")

        site = f"http://127.0.0.1:{web}"
        ckan("generate", "config", "ckan.ini")
        settings = {
            "sqlalchemy.url": postgres,
            "solr_url": f"http://127.0.0.1:{solr}/solr/ckan",
            "ckan.redis.url": f"redis://127.0.0.1:{redis}/0",
            "ckan.site_url": site,
            "ckan.storage_path": folder,
        }
        ckan("config-tool", "ckan.ini", *(f"{name}={value}" for name, value in settings.items()))
        wait_for(f"{settings['solr_url']}/select?q=*:*")
        ckan("-c", "ckan.ini", "db", "init")
        ckan("-c", "ckan.ini", "user", "add", "tester", "email=tester@example.org", f"password={secrets.token_hex()}")
        ckan("-c", "ckan.ini", "sysadmin", "add", "tester")
        token = ckan("-c", "ckan.ini", "user", "token", "add", "tester", "scanlab", "-q").split()[-1]
        start(venv / "bin/ckan", "-c", "ckan.ini", "run", "-H", "127.0.0.1", "-p", web, "--disable-reloader")
        wait_for(f"{site}/api/3/action/status_show")
        yield site, token


def check(server: Server, site: str, token: str) -> None:
    def action(name: str, /, upload: bytes | None = None, **fields: Any) -> Json:
        body: Json = {"data": fields, "files": {"upload": ("People.csv", upload)}} if upload else {"json": fields}
        reply = requests.post(f"{site}/api/3/action/{name}", headers={"Authorization": token}, **body)
        reply.raise_for_status()
        result: Json = reply.json()["result"]
        return result

    def passed(what: str, holds: object, seen: object) -> None:
        if not holds:
            raise AssertionError(f"{what}: {seen}")
        print("ok:", what, flush=True)

    action("organization_create", name="lab", title="The lab")
    action("package_create", name="study", title="A study", owner_org="lab", private=True, license_id="cc-by")
    resource = action("resource_create", study(12), package_id="study", name="People.csv")
    source = {"url": f"{site}/dataset/study"}
    job = server.post("/imports?wait=120", json=source)
    passed("a private dataset needs a key", job["state"] == "failed" and "key" in job["error"]["detail"], job)
    server.post("/portal-keys", json={"portal": "ckan", "url": site, "key": token})
    imported = server.post("/imports?wait=120", json=source)["result"]
    passed("it is imported with one", imported["summary"]["rows"] == 48, imported)
    passed("its licence is kept", "Attribution" in imported["source"]["licence"], imported)
    one = server.post("/imports?wait=120", json={"url": f"{site}/dataset/study/resource/{resource['id']}"})
    passed("a resource's page imports its file", one["result"]["source"]["files"][0]["name"] == "People.csv", one)

    request = {"analysis": "classify", "dataset": imported["dataset"], "params": {"kernels": "linear", "c": 1}}
    fire = f"/schedules/{server.post('/schedules', json=request)['id']}/run?wait=300"
    run = server.post(fire)
    passed("a schedule runs", run["outcome"] == "ran", run)
    action("resource_patch", id=resource["id"], description="Only the words have changed.")
    run = server.post(fire)
    passed("a new description is no change", run["outcome"] == "unchanged", run)
    action("resource_patch", study(15), id=resource["id"])
    run = server.post(fire)
    passed("a new upload is", run["changes"]["participants"] == {"before": 12, "after": 15}, run)

    def deposit(**more: Any) -> tuple[Json, list[str]]:
        body = {"url": site, "collection": "lab", "licence": "CC0-1.0"} | more
        job = server.post(f"/jobs/{run['job']}/deposits?wait=300", json=body)
        passed(f"a deposit with {more} succeeds", job["state"] == "succeeded", job)
        package = action("package_show", id=job["result"]["record"])
        names = [resource["name"] for resource in package["resources"]]
        passed("each file is there once", names == job["result"]["files"], names)
        archive = requests.get(package["resources"][-1]["url"], headers={"Authorization": token}).content
        return package, zipfile.ZipFile(io.BytesIO(archive)).namelist()

    package, members = deposit()
    passed("it is private, with no rows", package["private"] and "data/People.csv" not in members, members)
    passed("a repeat changes nothing", deposit()[0] == package, package)
    published, members = deposit(include_participants=True, publish=True)
    passed("it is published, with rows", not published["private"] and "data/People.csv" in members, members)
    passed("there is one record", action("package_search", include_private=True)["count"] == 2, published)


if __name__ == "__main__":
    with (
        running_ckan(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), sys.argv[3]) as (address, key),
        serve("--allow-hosts", address.removeprefix("http://")) as scanlab,
    ):
        check(scanlab, address, key)
