"""Times one job or upload through HTTP, the web forms and `scanlab run`, and checks that all three agree."""

import json
import subprocess
from functools import partial
from html.parser import HTMLParser
from pathlib import Path

import requests
from harness import BINARY, Json, Server, serve, timed
from rows import Timing


def time_job(server: Server, analysis: str, dataset: str, params: Json, everywhere: bool = True) -> tuple[Timing, Json]:
    """The job's timing and its reply. The dataset's files must still be there, as `scanlab run` reads them."""
    server.forget_peak()
    seconds, job = timed(partial(server.run, analysis, dataset, params), 9, 1.5)
    timing = Timing(seconds, server.peak_megabytes())
    if everywhere:
        timing.form, by_form = _by_form(server, job)
        timing.run, by_command = timed(partial(_by_command, server, analysis, dataset, params), 5, 0.5)
        assert job["result"] == by_form == by_command, f"the interfaces disagree on {analysis}"
    return timing, job


def time_upload(path: Path, **fields: str) -> tuple[Timing, Json]:
    """The upload's timing and its reply. Each goes to a new server, as a server remembers files."""

    def once(route: str) -> tuple[float, float, requests.Response]:
        with serve() as server, path.open("rb") as file:
            server.sign_in()
            request = requests.Request("POST", server.url + route, files={"file": (path.name, file)}, data=fields)
            seconds, reply = timed(partial(server.session.send, server.session.prepare_request(request)), 1)
            reply.raise_for_status()
            return seconds, server.peak_megabytes(), reply

    runs = [once("/api/v1/datasets")]
    runs += [once("/api/v1/datasets") for _ in range(2 if runs[0][0] < 1.5 else 0)]
    seconds, megabytes, reply = sorted(runs, key=lambda run: run[0])[len(runs) // 2]
    # The form has a field for each option, where the API has one for all.
    return Timing(seconds, megabytes, None if "options" in fields else once("/datasets")[0]), reply.json()


def time_prediction(server: Server, job: Json, path: Path) -> tuple[Timing, list[Json]]:
    """The timing of `predict`, which `scanlab run` lacks, and its predictions."""
    server.sign_in()
    server.forget_peak()
    route, files = f"/jobs/{job['id']}/predict", {"file": (path.name, path.read_bytes())}
    seconds, reply = timed(partial(server.post, route, files=files), 15, 1)
    timing = Timing(seconds, server.peak_megabytes())
    timing.form, page = timed(partial(server.session.post, server.url + route, files=files), 5, 0.5)
    page.raise_for_status()
    return timing, reply["predictions"]


def _by_command(server: Server, analysis: str, dataset: str, params: Json) -> Json:
    paths, fields = server.sources[dataset]
    flags = [f"--{name}={value}" for name, value in fields.items()]
    command = [str(BINARY), "run", analysis, *map(str, paths), "--params", json.dumps(params), *flags]
    result: Json = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return result


def _by_form(server: Server, job: Json) -> tuple[float, Json]:
    """From pressing Run, on the form filled in as for `job`, to the report's page."""
    server.sign_in()
    url = f"{server.url}/datasets/{job['dataset']}/analyses/{job['analysis']}"
    form = _SetupForm()
    form.feed(server.session.get(url, params={"from": job["id"]}).text)

    def submit() -> str:
        reply = server.session.post(url, data=form.fields, allow_redirects=False)
        assert reply.is_redirect, f"the form of {job['analysis']} was refused"
        page = reply.headers["Location"]
        while server.get(f"{page}?wait=300").json()["state"] in ("queued", "running"):
            pass
        server.session.get(server.url + page).raise_for_status()
        return page

    seconds, page = timed(submit, 5, 0.5)
    return seconds, server.get(page).json()["result"]


class _SetupForm(HTMLParser):
    """Collects what a browser would send."""

    def __init__(self) -> None:
        super().__init__()
        self.fields: list[tuple[str, str]] = []
        self.within = False
        self.select = self.textarea = ""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        own = {name: value or "" for name, value in attrs}
        if tag == "form":
            self.within = own.get("id") == "setup"
        elif not self.within:
            return
        elif tag == "input" and "name" in own and (own.get("type") != "checkbox" or "checked" in own):
            self.fields.append((own["name"], own.get("value", "on")))
        elif tag == "select":
            self.select = own["name"]
        elif tag == "option" and "selected" in own:
            self.fields.append((self.select, own["value"]))
        elif tag == "textarea":
            self.textarea = own["name"]

    def handle_data(self, data: str) -> None:
        if self.textarea:
            self.fields.append((self.textarea, data))

    def handle_endtag(self, tag: str) -> None:
        self.textarea = ""
