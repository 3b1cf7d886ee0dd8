"""A colleague's job in a real browser, against a real `serve`."""

import httpx
import pytest
from playwright.sync_api import expect

from slow_thinker.store.records import list_runs
from tests.support.browser import NARROW, WIDE, chromium, overflows
from tests.support.commands import slow_thinker
from tests.support.recorded import Recording
from tests.support.standin import Answer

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


@pytest.fixture
def browser():
    """One for each test, as a page that is left open keeps polling."""
    with chromium() as started:
        yield started


@pytest.fixture(autouse=True)
def home(site, monkeypatch):
    monkeypatch.setenv("SLOW_THINKER_HOME", str(site.home))
    monkeypatch.setattr(site.provider, "script", Script())
    site.provider.requests.clear()


def signed_in(browser, site, path, viewport=WIDE):
    page = browser.new_context(viewport=viewport).new_page()
    page.set_default_timeout(120_000)
    page.goto(site.root + path)
    page.get_by_label("Password").fill(site.password)
    page.get_by_role("button", name="Sign in").click()
    expect(page).not_to_have_title("Sign in · Slow Thinker")
    return page


def click(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_from_sign_in_to_a_downloaded_plan_on_a_phone(browser, site):
    page = signed_in(browser, site, "/reports/", NARROW)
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


def test_five_people_at_once_and_the_months_spend(browser, site, store):
    pages = [signed_in(browser, site, "/reports/new") for _ in range(5)]
    for number, page in enumerate(pages):
        page.get_by_label("Task").fill(f"Plan number {number}.")
        click(page, "Start")
    for number, page in enumerate(pages):
        expect(page.locator("#brief h1")).to_have_text(f"Plan number {number}.")
    page.get_by_role("link", name="Library").click()
    expect(page.locator(".toolbar")).to_contain_text("The cap is $50")
    assert {run.status for run in list_runs(store)} == {"completed"}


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
