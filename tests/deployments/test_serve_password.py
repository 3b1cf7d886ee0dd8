"""The password of `serve`."""

import json
import os
from contextlib import suppress

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from slow_thinker.env_file import read_dotenv
from slow_thinker.models.errors import InputError
from slow_thinker.runtime.orchestration.serve_password import choose_password
from tests.support.browser import chromium
from tests.support.cluster import Api
from tests.support.commands import slow_thinker, write_json

VARIABLE = "PREFECT_SERVER_API_AUTH_STRING"


def test_the_api_needs_the_password(site):
    for password in (None, "known:known"):
        assert Api(site.url, password).call("POST", "/flow_runs/filter", {}).status_code == 401
    assert site.get("/admin/settings")["server"]["database"]["echo"] is False


@pytest.mark.parametrize("path", ["/events/in", "/events/out", "/logs/out"])
def test_websockets_need_the_password(path, site):
    url = site.url.replace("http", "ws") + path

    def signs_in(token):
        with connect(url, subprotocols=["prefect"], proxy=None) as socket, suppress(ConnectionClosed):
            socket.send(json.dumps({"type": "auth", "token": token}))
            return json.loads(socket.recv(60)) == {"type": "auth_success"}
        return False

    assert [signs_in(each) for each in (None, "a:b", site.password)] == [False, False, True]
    with pytest.raises(InvalidStatus, match="403"):
        connect(url, proxy=None)


def test_the_ui_signs_in_with_the_password(site):
    with chromium() as browser:
        page = browser.new_page()
        page.goto(site.url.removesuffix("api") + "v2/deployments")
        for password, shown in (("a:b", "Invalid credentials"), (site.password, "collaborate")):
            page.locator("input[type=password]").fill(password)
            page.keyboard.press("Enter")
            page.get_by_text(shown).first.wait_for()
        assert page.locator("input[type=password]").count() == 0


def test_commands_workers_and_shards_find_the_password_and_store_it_nowhere(site, provider, tmp_path):
    base = {"llm_configs": [provider.llm("m1"), provider.llm("m2")], "refinement_rounds": 0}
    cases = [{"task": "Plan a fair."}, {"task": "Plan a move."}]
    write_json(tmp_path / "study.json", {"name": "s", "cases": cases, "base": base, "shards": 2})
    url = site.url.replace("127.0.0.1", "localhost")
    done = slow_thinker(
        "study", "study.json", "--json", cwd=tmp_path, env=site.environment | {"PREFECT_API_URL": url}
    )
    assert done.returncode == 0, done.stderr
    assert f"Using the Prefect server at {url}, set by the variable PREFECT_API_URL." in done.stderr
    of_the_study = {"tags": {"all_": [f"study:{json.loads(done.stdout)['id'][:8]}"]}}
    assert [each["state_type"] for each in site.flow_runs(flow_runs=of_the_study)] == ["COMPLETED"] * 3
    assert not site.proxy.asked

    secret, home = site.password.partition(":")[2], site.home
    holders = [path for path in home.rglob("*") if path.is_file() and secret.encode() in path.read_bytes()]
    assert {(path.parent, path.stat().st_mode & 0o777) for path in holders} == {(home / "serve", 0o600)}
    assert secret not in done.stdout + done.stderr + json.dumps(site.get("/admin/settings"))


def test_a_password_that_others_could_read_is_replaced(home):
    first = choose_password(pytest.fail)
    assert choose_password(pytest.fail) == first
    (home / "serve/password").chmod(0o644)
    assert choose_password(pytest.fail) != first


def test_a_users_own_password_is_used(monkeypatch):
    monkeypatch.setenv(VARIABLE, "me:my word")
    assert choose_password(pytest.fail) == "me:my word"
    monkeypatch.setenv(VARIABLE, "")
    assert len(choose_password(pytest.fail)) > 40
    monkeypatch.setenv(VARIABLE, "me:é")
    with pytest.raises(InputError, match="ASCII"):
        choose_password(pytest.fail)


def test_a_password_in_the_env_file_counts_if_the_file_is_private(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", dict(os.environ))
    (tmp_path / ".env").write_text(f"{VARIABLE}=me:word")
    (tmp_path / ".env").chmod(0o644)
    read_dotenv()
    notices = []
    assert choose_password(notices.append) != "me:word"
    assert "chmod 600 .env" in notices[0]
    (tmp_path / ".env").chmod(0o600)
    assert choose_password(pytest.fail) == "me:word"
