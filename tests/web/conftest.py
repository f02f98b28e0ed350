"""One server and one browser for all tests. A workspace of its own gives a test a clean slate."""

import itertools
import shutil
from contextlib import ExitStack, contextmanager

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from labelsieve.api.gate import SIGN_IN_COOKIE
from labelsieve.schemas.keys import DEFAULT_WORKSPACE
from labelsieve.services.access import keys
from labelsieve.services.platform.backend import Backend
from labelsieve.settings import Settings
from tests.support import needs
from tests.support.deployment import Deployment
from tests.support.servers import PATIENCE_SECONDS
from tests.support.site import Site
from tests.web.tables import PREDICTED, as_jsonl, awkward_rows

JUDGE_KEY = "key-of-the-judge"
_workspaces = (f"team-{number}" for number in itertools.count())
expect.set_options(timeout=1000 * PATIENCE_SECONDS)


class Team:
    """A workspace, with its key and the API as that key sees it."""

    def __init__(self, site, backend, workspace):
        self.backend, self.workspace = backend, workspace
        self.key = self.new_key("editor")
        headers = {"Authorization": f"Bearer {self.key}"}
        self.http = httpx.Client(base_url=site.url, headers=headers, timeout=300, trust_env=False)

    def new_key(self, name, **options):
        return keys.create(self.backend, name, self.workspace, **options)

    def api(self, method, path, **options):
        response = self.http.request(method, f"/v1{path}", **options)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def upload(self, content, name):
        return self.api("POST", "/datasets", files={"file": (name, content)})

    def clean(self, content, name, **spec):
        job = self.api(
            "POST", "/jobs", json={"dataset_id": self.upload(content, name)["id"]} | spec
        )
        job = self.api("GET", f"/jobs/{job['id']}", headers={"Prefer": "wait=240"})
        assert job["state"] == "succeeded", job
        return job

    def wait(self, job):
        return self.api("GET", f"/jobs/{job['id']}", headers={"Prefer": "wait=240"})

    def undecided(self, job):
        """Undoes every decision on the job's dataset."""
        dataset = f"/datasets/{job['spec']['dataset_id']}"
        current = self.api("GET", f"{dataset}/decisions?history=true&limit=10000")["data"]
        for change in {each["change_id"] for each in current if not each["undone_at"]}:
            self.api("DELETE", f"{dataset}/changes/{change}")
        return job

    def decisions(self, job):
        """The action and label that stand, by row."""
        listed = self.api("GET", f"/datasets/{job['spec']['dataset_id']}/decisions?limit=1000")
        return {each["row"]: (each["action"], each["label"]) for each in listed["data"]}


@pytest.fixture(scope="session")
def elsewhere():
    """The judge, the source of imports and the receiver of webhooks."""
    with Site() as running:
        yield running


@pytest.fixture(scope="session")
def site(tmp_path_factory, model_dir, tiny_model, elsewhere):
    settings = {
        "judge_url": f"{elsewhere.url}/v1",
        "judge_model": "small-judge",
        "judge_api_key": JUDGE_KEY,
        "judge_concurrency": 1,
        "allowed_sources": f"{elsewhere.url}/files",
        "allowed_webhooks": f"{elsewhere.url}/hooks",
        "webhook_secret": "c2VjcmV0",
    }
    folder = tmp_path_factory.mktemp("site")
    with Deployment(folder, model_dir, models=[tiny_model], **settings) as running:
        yield running


@pytest.fixture(scope="session")
def backend(site):
    unset = dict.fromkeys(("database_url", "broker_url", "storage_url"))
    return Backend.open(Settings(data_dir=site.data_dir, **unset))


@pytest.fixture(scope="session")
def team(site, backend):
    shared = Team(site, backend, DEFAULT_WORKSPACE)
    yield shared
    shared.http.close()


@pytest.fixture
def new_team(site, backend):
    own = Team(site, backend, next(_workspaces))
    yield own
    # The server runs one job at a time, so one that is left behind would hold up other tests.
    for job in own.api("GET", "/jobs")["data"]:
        own.http.post(f"/v1/jobs/{job['id']}/cancel")
    own.http.close()


@pytest.fixture(scope="session")
def _awkward_job(team):
    return team.clean(as_jsonl(awkward_rows()), "awkward.jsonl", mapping=PREDICTED)


@pytest.fixture
def job(team, _awkward_job):
    """A job on `awkward_rows`, with no decisions."""
    return team.undecided(_awkward_job)


@pytest.fixture(scope="session")
def browser():
    # The shell has the same engine, and takes half the processor time.
    if not (chromium := shutil.which("chromium-headless-shell") or shutil.which("chromium")):
        needs.missing("Chromium is not on PATH.")
    quiet = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium, args=quiet)
        yield launched
        launched.close()


@pytest.fixture(scope="session")
def context(browser, site):
    return browser.new_context(base_url=site.url)


@pytest.fixture
def visitor(context, site):
    """A page that is not signed in."""
    context.clear_cookies()
    context.set_offline(False)
    with _watched_page(context, site.url) as page:
        yield page


@pytest.fixture
def visit(browser):
    """Opens a page on another server than `site`."""
    with ExitStack() as stack:

        def at(url, **options):
            context = stack.enter_context(browser.new_context(base_url=url, **options))
            return stack.enter_context(_watched_page(context, url))

        yield at


@contextmanager
def _watched_page(context, url):
    """Any script error, policy breach or outside request fails."""
    context.set_default_timeout(1000 * PATIENCE_SECONDS)
    page, faults = context.new_page(), []

    def on_console(message):
        # Refusals are logged too, and some tests are about those.
        signs = ("status of 4", "Status Error Code 4", "ERR_INTERNET_DISCONNECTED")
        refusal = any(sign in message.text for sign in signs)
        missing_asset = "/static/" in message.location["url"] and "status of" in message.text
        offline = message.text.startswith(("htmx:afterRequest", "htmx:sendError"))
        if message.type == "error" and (missing_asset or not (refusal or offline)):
            faults.append(message.text)

    def on_request(request):
        if not request.url.startswith((f"{url}/", "file:", "data:")):
            faults.append(request.url)

    page.on("console", on_console)
    page.on("pageerror", faults.append)
    page.on("request", on_request)
    yield page
    page.close()
    assert not faults


@pytest.fixture
def sign_in(visitor, site, backend):
    def as_key(key):
        token = keys.sign_in(backend, key)
        visitor.context.add_cookies([{"name": SIGN_IN_COOKIE, "value": token, "url": site.url}])
        return visitor

    return as_key


@pytest.fixture
def page(sign_in, team):
    return sign_in(team.key)
