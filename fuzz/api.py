"""Runs Schemathesis on a server with the demo's data: no 5xx, and no reply outside the OpenAPI document.

python fuzz/api.py [--database-url URL]

Schemathesis also loads this file, for its hook.
"""

import http.server
import os
import random
import subprocess
import sys
import threading
from functools import cache
from pathlib import Path
from typing import Any

import requests
import schemathesis

sys.path.append(str(Path(__file__).resolve().parent.parent / "benches"))
from harness import serve

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


@cache
def ids(collection: str) -> list[str]:
    reply = requests.get(f"{os.environ['API']}/{collection}", headers={"Authorization": os.environ["AUTHORIZATION"]})
    return [item["id"] for item in reply.json()["items"]]


@schemathesis.hook
def before_call(_context: Any, case: Any, _arguments: Any) -> None:
    """Made-up ids would rarely get past a 404, and made-up addresses must not be visited."""
    collection = case.path.split("/")[3]
    if collection in ("jobs", "datasets") and case.method != "DELETE" and "id" in (case.path_parameters or {}):
        case.path_parameters["id"] = random.choice(ids(collection))
    if "wait" in (case.query or {}) and isinstance(case.query["wait"], int | float):
        case.query["wait"] = min(case.query["wait"], 3)
    for body in case.body if isinstance(case.body, list) else [case.body]:
        if isinstance(body, dict):
            real = {"url": os.environ["PORTAL"], "dataset": random.choice(ids("datasets"))}
            body.update({name: value for name, value in real.items() if name in body})
    if isinstance(case.body, list):
        # A request can also be read from a list of its fields.
        case.body = [os.environ["PORTAL"] if isinstance(item, str) else item for item in case.body]


class Portal(http.server.BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"width,height\n1,2\n3,4\n")

    do_POST = do_HEAD = do_GET

    def log_message(self, *_: Any) -> None:
        pass


if __name__ == "__main__":
    portal = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Portal)
    threading.Thread(target=portal.serve_forever, daemon=True).start()
    address = f"127.0.0.1:{portal.server_port}"
    with serve("--demo", "--allow-hosts", address, *sys.argv[1:]) as server:
        api, token = f"{server.url}/api/v1", str(server.session.headers["Authorization"])
        settings = {"API": api, "AUTHORIZATION": token, "PORTAL": f"http://{address}/sizes.csv"}
        command = ["schemathesis", "run", f"{api}/openapi.json", "--url", server.url, "-H", f"Authorization: {token}"]
        command += ["--checks", CHECKS, "--max-examples", "30", "--seed", "0", "--generation-database", "none"]
        # A stream of events ends only with its job, and the stateful phase would revoke its own token.
        command += ["--exclude-operation-id", "follow_job", "--phases", "examples,coverage,fuzzing"]
        sys.exit(subprocess.call(command, env=os.environ | settings | {"SCHEMATHESIS_HOOKS": __file__}))
