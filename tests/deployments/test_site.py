"""A colleague's job in a real browser, against a real `serve`."""

import httpx
import pytest
from playwright.sync_api import expect

from slow_thinker.store.records import list_runs
from tests.support.browser import NARROW, WIDE, chromium, overflows
from tests.support.cluster import serving
from tests.support.commands import slow_thinker, write_json
from tests.support.recorded import Recording
from tests.support.standin import Answer, StandIn

RECORDED = Recording("orders-structured").data
expect.set_options(timeout=120_000)


class Script:
    """Recorded replies. While `holding`, the second model doesn't answer."""

    holding = False

    def __call__(self, seen):
        if seen.schema_name == "answer":
            return {"answer": "Because step 3 needs it."}
        if self.holding and seen.model == "m2":
            return Answer(delay=600)
        plans = [each["reply"] for each in RECORDED["proposals"]]
        vote = RECORDED["votes"][0]["reply"] | {"choice": 1}
        return vote if seen.schema_name == "vote" else plans[int(seen.model[1]) - 1]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with StandIn(Script()) as provider, pytest.MonkeyPatch.context() as patch:
        patch.setenv("SLOW_THINKER_HOME", str(folder / "home"))
        base = {"llm_configs": [provider.llm(f"m{slot}") for slot in (1, 2, 3)], "refinement_rounds": 0}
        keyless = {"llm_configs": [{"model": "anthropic/claude-sonnet-5"}]}
        files = [write_json(folder / "team.json", base), write_json(folder / "keyless.json", keyless)]
        options = ["--base", files[0], "--base", files[1], "--monthly-budget", "50"]
        with serving(folder, *options) as (_, api), chromium() as browser:
            api.folder, api.provider, api.browser = folder, provider, browser
            api.root = api.url.removesuffix("/api")
            yield api


@pytest.fixture(autouse=True)
def home(site, monkeypatch):
    monkeypatch.setenv("SLOW_THINKER_HOME", str(site.folder / "home"))


def signed_in(site, path, viewport=WIDE):
    page = site.browser.new_context(viewport=viewport).new_page()
    page.set_default_timeout(120_000)
    page.goto(site.root + path)
    page.get_by_label("Password").fill(site.password)
    page.get_by_role("button", name="Sign in").click()
    expect(page).not_to_have_title("Sign in · Slow Thinker")
    return page


def click(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_from_sign_in_to_a_downloaded_plan_on_a_phone(site):
    page = signed_in(site, "/reports/", NARROW)
    page.get_by_role("link", name="New plan").click()
    page.get_by_label("Task").fill("Split the <b>orders</b> table.")
    page.get_by_label("Constraints").fill("\n".join(RECORDED["case"]["constraints"]))
    page.get_by_label("Files").set_input_files(
        {"name": "n.md", "mimeType": "text/plain", "buffer": b"It is 2 TB."}
    )
    expect(page.locator("#estimate")).to_contain_text("for 6 calls.\nAttached 1 file")
    page.locator("[name=base]").select_option("keyless")
    click(page, "Start")
    expect(page.get_by_role("alert")).to_contain_text("ANTHROPIC_API_KEY")
    expect(page.get_by_label("Task")).to_have_value("Split the <b>orders</b> table.")
    assert not overflows(page)

    site.provider.script.holding = True
    page.locator("[name=base]").select_option("team")
    expect(page.get_by_role("button", name="Start")).to_be_enabled()
    click(page, "Start")
    expect(page.locator("details.card")).to_have_count(2)
    page.locator("a.cell").first.click()
    expect(page.get_by_text(RECORDED["proposals"][0]["reply"]["steps"][0]["title"]).first).to_be_visible()
    assert not overflows(page)
    page.reload()
    click(page, "Cancel")
    site.provider.script.holding = False
    expect(page.get_by_role("button", name="Resume")).to_be_visible()
    click(page, "Resume")

    page.get_by_label("Your question").fill("Why?")
    click(page, "Ask")
    expect(page.locator("#questions .markdown")).to_have_text("Because step 3 needs it.")
    assert not overflows(page)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the plan").click()
    assert "## Steps" in download.value.path().read_text("utf-8")
    assert [seen.model for seen in site.provider.requests].count("m3") == 2 + (
        site.provider.requests[-1].model == "m3"
    )
    assert all("It is 2 TB." in seen.text for seen in site.provider.requests)

    page.get_by_placeholder("Your answer").first.fill("Yes, in May.")
    click(page, "Revise")
    expect(page.locator("#revision")).to_be_visible()
    assert "My answer: Yes, in May." in site.provider.requests[-1].text
    page.get_by_role("link", name="In Prefect").click()
    page.get_by_role("tab", name="Artifacts").wait_for(state="attached")  # With no second sign-in.


@pytest.mark.long
def test_five_people_at_once_and_the_months_spend(site, store):
    pages = [signed_in(site, "/reports/new") for _ in range(5)]
    for number, page in enumerate(pages):
        page.get_by_label("Task").fill(f"Plan number {number}.")
        click(page, "Start")
    for number, page in enumerate(pages):
        expect(page.locator("#brief h1")).to_have_text(f"Plan number {number}.")
    page.get_by_role("link", name="Library").click()
    expect(page.locator(".toolbar")).to_contain_text("The cap is $50")
    assert {run.status for run in list_runs(store)} == {"completed"}


def test_a_flow_run_takes_plain_words_and_the_served_base_and_links_to_its_page(site):
    deployment = site.get("/deployments/name/collaborate/default")["id"]
    asked = {"name": "My fair", "parameters": {"task": "Plan a fair: in May.", "overrides": "num_voters: 1"}}
    ended = site.ended(site.post(f"/deployments/{deployment}/create_flow_run", asked)["id"])
    artifacts = site.post("/artifacts/filter", {"artifacts": {"flow_run_id": {"any_": [ended["id"]]}}})
    [link] = [each["data"].partition("(")[2].rstrip(")") for each in artifacts if each["key"] == "report"]

    assert (ended["state_type"], ended["name"]) == ("COMPLETED", "My fair")
    for path in (link, f"/reports/runs/{ended['id']}.html"):
        shown = httpx.get(site.root + path, auth=tuple(site.password.split(":", 1)), follow_redirects=True)
        assert "Plan a fair: in May." in shown.text and "1 of 1 valid" in shown.text


def test_a_refusal_is_one_clear_line(site):
    ended = site.ended(site.start("collaborate/default", case="Plan a fair in May."))
    logs = site.post("/logs/filter", {"logs": {"flow_run_id": {"any_": [ended["id"]]}}})
    assert ended["state_type"] == "FAILED" and "put it in `task`" in ended["state"]["message"]
    assert logs and not any("Traceback" in each["message"] for each in logs)


def test_strangers_and_other_sites_are_kept_out(site):
    asked, auth = len(site.provider.requests), tuple(site.password.split(":", 1))
    form = {"task": "Spend.", "base": "team"}
    with httpx.Client(base_url=site.root, trust_env=False) as client:
        assert client.get("/reports/index.html").status_code == 401
        assert client.post("/reports/sign-in", auth=("slow-thinker", "wrong")).status_code == 401
        assert client.post("/reports/sign-in", auth=auth).status_code == 200
        assert client.get("/reports/index.html").status_code == 200
        assert httpx.get(f"{site.root}/reports/index.html").status_code == 401
        assert client.get("/reports/studies/..%2F..%2Fstore.db").status_code == 404
        other = {"Origin": "https://other.example"}
        assert client.post("/reports/new", data=form, auth=auth, headers=other).status_code == 403
        named = client.post("/reports/new", data=form | {"base": str(site.folder / "team.json")}, auth=auth)
        assert "not offered" in named.json()["error"]
        assert client.post("/reports/new", data=form).status_code == 401  # The cookie alone spends nothing.
    assert len(site.provider.requests) == asked


def test_a_second_serve_on_the_same_home_is_refused():
    done = slow_thinker("serve", "--port", "0")
    assert done.returncode == 2 and "already" in done.stderr
