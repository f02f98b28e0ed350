"""Signing in, read-only keys, and errors."""

import httpx
import pytest
from playwright.sync_api import expect

from labelsieve.api.gate import SIGN_IN_COOKIE
from tests.web.https_proxy import https_proxy
from tests.web.tables import ARABIC


def send_key(site, key, headers=None, **form):
    url = f"{site.url}/sign-in"
    return httpx.post(url, data={"key": key, **form}, headers=headers, trust_env=False)


def sign_in_cookie(page):
    [cookie] = (each for each in page.context.cookies() if each["name"] == SIGN_IN_COOKIE)
    return cookie


def test_signing_in_leads_to_the_page_that_was_asked_for(visitor, site, team, job):
    visitor.goto(f"/jobs/{job['id']}/review")
    visitor.keyboard.type("lsk_wrong\n")
    expect(visitor.locator(".notice")).to_have_text("That key is unknown, or has been revoked.")
    visitor.get_by_label("Your key").fill(team.key)
    visitor.keyboard.press("Enter")
    expect(visitor.locator("article")).to_be_visible()
    cookie = sign_in_cookie(visitor)
    assert (cookie["httpOnly"], cookie["sameSite"]) == (True, "Lax")
    assert team.key not in cookie["value"]

    visitor.get_by_role("button", name="Sign out").click()
    expect(visitor.locator("h1")).to_have_text("Sign in")
    kept = {"Cookie": f"{SIGN_IN_COOKIE}={cookie['value']}"}
    assert site.http.get("/v1/jobs", headers=kept).status_code == 401


def test_behind_an_https_proxy_and_what_signing_out_leaves(visit, site, team, job, tmp_path):
    def sign_in(key):
        page.get_by_label("Your key").fill(key)
        page.keyboard.press("Enter")
        expect(page.locator(".who")).to_contain_text(f"in {team.workspace}")
        page.wait_for_load_state()
        cookie = sign_in_cookie(page)
        assert cookie["secure"]
        return {"Cookie": f"{SIGN_IN_COOKIE}={cookie['value']}"}

    review = f"/jobs/{job['id']}/review?row=7"
    with https_proxy(site.port, tmp_path) as url:
        page = visit(url, ignore_https_errors=True)
        page.goto("/")
        first = sign_in(team.key)
        page.goto(f"/sign-in?next={review}")
        second = sign_in(team.key)
        assert site.http.get("/v1/jobs", headers=first).status_code == 401
        assert site.http.get("/v1/jobs", headers=second).status_code == 200

        expect(page.locator("article")).to_contain_text(ARABIC)
        page.get_by_label("Deciding as").fill("Ada")
        with page.expect_response(lambda response: response.request.method != "GET") as saved:
            page.get_by_role("button", name="Keep").click()
        assert saved.value.ok
        assert team.decisions(job) == {7: ("keep", None)}

        page.get_by_role("button", name="Sign out").click()
        expect(page.locator("h1")).to_have_text("Sign in")
        page.go_back()
        expect(page.locator("h1")).to_have_text("Sign in")
        sign_in(team.new_key("colleague"))
        page.goto(review)
        expect(page.get_by_label("Deciding as")).to_have_value("")
        page.close()  # It would find the proxy gone.


def test_a_read_only_key_opens_a_dataset_with_no_script_error(sign_in, team, job):
    page = sign_in(team.new_key("reader", read_only=True))
    page.goto(f"/datasets/{job['spec']['dataset_id']}")
    expect(page.locator("#preview")).to_be_visible()


def test_a_key_pressed_after_the_sign_in_has_ended_asks_for_a_new_one(page, job):
    page.goto(f"/jobs/{job['id']}/review")
    page.context.clear_cookies()
    page.keyboard.press("k")
    expect(page.locator("h1")).to_have_text("Sign in")


@pytest.mark.parametrize(
    "target", ["https://a.test/", "//a.test", "/\\a.test", "/\t/a.test", "jobs"]
)
def test_signing_in_stays_on_this_site(site, team, target):
    assert send_key(site, team.key, next=target).headers["location"] == "/"


def test_the_cookie_is_secure_where_the_site_is_on_https(site, team):
    proxied = {"Origin": site.url.replace("http", "https")}
    assert "Secure" in send_key(site, team.key, proxied).headers["set-cookie"]
    assert "Secure" not in send_key(site, team.key).headers["set-cookie"]


def test_a_read_only_key_is_offered_nothing_that_it_cannot_do(team, job):
    headers = {"Authorization": f"Bearer {team.new_key('guest', read_only=True)}"}
    dataset, writing = (
        f"/datasets/{job['spec']['dataset_id']}",
        ("data-api", "data-action", '"file"'),
    )
    team.api("PUT", f"{dataset}/decisions/0", json={"action": "keep"})
    views = (f"/jobs/{job['id']}{view}" for view in ("", "/review", "/table", "/audit", "/verdict"))
    for address in ("/", dataset, f"{dataset}/decisions", *views):
        assert any(control in team.http.get(address).text for control in writing), address
        response = team.http.get(address, headers=headers)
        assert response.status_code == 200
        assert not any(control in response.text for control in writing), address


@pytest.mark.parametrize(
    ("path", "status", "says"),
    [
        ("/jobs/job_gone", 404, "There is no job"),
        ("/jobs/{job}/table?given=<b>nothing</b>", 422, "no class &#39;&lt;b&gt;nothing"),
        ("/jobs/{job}/review?row=first", 422, "<code>row</code>"),
        ("/jobs/{job}/audit?row=first", 422, "<code>row</code>"),
        ("/jobs/{job}/export?strategy=smooth", 422, "is for scores"),
        ("/jobs/{job}/model", 409, "trained no model"),
    ],
)
def test_errors_are_pages(team, job, path, status, says):
    response = team.http.get(path.format(job=job["id"]))
    assert (response.status_code, response.headers["content-type"][:9]) == (status, "text/html")
    assert says in response.text
    assert "default-src 'self'" in response.headers["content-security-policy"]


def test_the_api_keeps_its_problem_documents_and_lists_no_page(team):
    response = team.http.get("/v1/jobs/job_gone", headers={"Accept": "text/html"})
    assert response.json()["code"] == "job_not_found"
    paths = team.http.get("/openapi.json").json()["paths"]
    assert {path for path in paths if path[:4] != "/v1/"} == {"/healthz", "/readyz", "/metrics"}
