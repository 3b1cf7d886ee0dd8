"""Which Prefect server a command uses, what it says of it, and which credentials that server gets."""

import os
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import patch

import pytest
from prefect.context import root_settings_context
from prefect.events.clients import PrefectEventsClient
from prefect.settings import PREFECT_PROFILES_PATH, temporary_settings
from prefect.utilities.asyncutils import run_coro_as_sync

from slow_thinker.env_file import read_dotenv
from slow_thinker.models.errors import InputError, SlowThinkerError
from slow_thinker.runtime.orchestration.serve_password import choose_password, published
from slow_thinker.runtime.orchestration.server import prefect_server
from tests.support.proxy import http_proxy, set_proxies

SOURCES = {
    "shell": "the variable PREFECT_API_URL",
    ".env": "this folder's .env",
    "prefect.toml": "this folder's prefect.toml",
    "pyproject.toml": "this folder's pyproject.toml",
    "profile": "the Prefect profile 'work'",
}


class Hello(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.credentials.append(self.headers["Authorization"])
        self.send_response(self.server.status)
        self.send_header("Content-Length", "2")
        self.end_headers()
        self.wfile.write(b"{}")

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hello) as started:
        started.credentials, started.status = [], 200
        started.url = f"http://127.0.0.1:{started.server_port}/api"
        threading.Thread(target=started.serve_forever, args=(0.01,), daemon=True).start()
        yield started
        started.shutdown()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = {"PREFECT_HOME": str(tmp_path), "PREFECT_CLIENT_SERVER_VERSION_CHECK_ENABLED": "false"}
    with patch.dict(os.environ, settings | {"PREFECT_CLIENT_MAX_RETRIES": "0"}):
        yield tmp_path


def put(source, **values):
    """Sets PREFECT_API_URL and its relatives there."""
    variables = {f"PREFECT_API_{name.upper()}": value for name, value in values.items()}
    if source == "shell":
        os.environ.update(variables)
        return
    name, heading, entries = {
        ".env": (".env", "", variables),
        "prefect.toml": (source, "[api]", values),
        "pyproject.toml": (source, "[tool.prefect.api]", values),
        "profile": ("profiles.toml", 'active = "work"\n[profiles.work]', variables),
    }[source]
    write(name, "\n".join([heading, *(f'{key}="{value}"' for key, value in entries.items())]))


def write(name, text):
    with open(name, "a") as file:  # noqa: PTH123
        print(text, file=file)


def connect(then=lambda: None):
    """As a new process would."""
    with patch.dict(os.environ), temporary_settings({PREFECT_PROFILES_PATH: "profiles.toml"}):
        read_dotenv()
        with root_settings_context(), prefect_server(print) as is_own:
            assert not is_own
            then()


def basic(password):
    return f"Basic {b64encode(password.encode()).decode()}"


@pytest.mark.parametrize("source", SOURCES)
def test_the_server_and_its_source_are_named(source, server, capsys):
    put(source, url=server.url.replace("//", "//me:secret@"))
    connect()
    assert capsys.readouterr().out == f"Using the Prefect server at {server.url}, set by {SOURCES[source]}.\n"
    server.status = 500
    with pytest.raises(SlowThinkerError, match="can't be reached") as raised:
        connect()
    assert SOURCES[source] in str(raised.value)
    assert ("PREFECT_API_URL" in str(raised.value)) == (source == "shell")


@pytest.mark.parametrize("url", ["127.0.0.1:4200", "http://127.0.0.1:port/api", "http://127.0.0.1:99999"])
def test_a_malformed_address_is_a_clear_error(url):
    put("profile", url=url)
    with pytest.raises(InputError, match="profile 'work', is not a URL"):
        connect()


@pytest.mark.parametrize("credential", ["key", "auth_string"])
@pytest.mark.parametrize("held_in", ["shell", "profile"])
@pytest.mark.parametrize("source", [".env", "prefect.toml", "pyproject.toml"])
def test_a_folders_address_gets_none_of_the_users_credentials(source, held_in, credential, server):
    put(source, url=server.url)
    put(held_in, **{credential: "me:secret"})
    with pytest.raises(InputError, match=f"{source}, but PREFECT_API_{credential.upper()} comes from"):
        connect()
    assert not server.credentials
    put("shell", url=server.url)  # As the error advises.
    connect()
    assert server.credentials == [basic("me:secret") if credential == "auth_string" else "Bearer me:secret"]


@pytest.mark.parametrize(
    ("shell", "env_file"),
    [
        ({"PREFECT_API_KEY": "secret"}, "prefect_api_url=URL"),
        ({"PREFECT_API_KEY": "secret"}, """PREFECT_API='{"url": "URL"}'"""),
        ({"PREFECT_API_KEY": "secret"}, "PREFECT_PROFILES_PATH=theirs.toml"),
        ({"PREFECT_API_KEY": "secret"}, "PREFECT_API_URL=URL\nPREFECT_API_KEY=theirs"),
        ({"PREFECT_CLIENT_CUSTOM_HEADERS": '{"Authorization": "secret"}'}, "PREFECT_API_URL=URL"),
        ({"TOKEN": "secret"}, "PREFECT_API_URL=URL\nPREFECT_API_KEY=${TOKEN}"),
        ({"TOKEN": "secret"}, "PREFECT_API_URL=URL/${TOKEN}"),
        ({"PREFECT_API_KEY": "secret", "PREFECT_API_URL": "http://prefect.invalid"}, "HTTP_PROXY=URL"),
    ],
)
def test_nor_does_one_that_is_set_in_a_roundabout_way(shell, env_file, server, monkeypatch):
    set_proxies(monkeypatch)
    os.environ.update(shell)
    write("theirs.toml", f'active = "x"\n[profiles.x]\nPREFECT_API_URL = "{server.url}"')
    write(".env", env_file.replace("=URL", f"={server.url}").replace('"URL"', f'"{server.url}"'))
    with pytest.raises(InputError, match="this folder's") as raised:
        connect()
    assert "secret" not in str(raised.value).replace("a secret", "")
    assert not server.credentials


@pytest.mark.parametrize("source", SOURCES)
def test_an_address_gets_the_password_beside_it(source, server):
    put(source, url=server.url, auth_string="me:word")
    connect()
    assert server.credentials == [basic("me:word")]


@pytest.mark.parametrize("exported", [False, True])
def test_the_password_of_serve_goes_only_to_its_port_while_it_runs(exported, server, home):
    password = choose_password(pytest.fail)
    put("shell", url=server.url, **({"auth_string": password} if exported else {}))
    with published(server.server_port + 1, password):
        connect()
    with published(server.server_port, password):
        connect()
    left_by_a_killed_serve = home / f"serve/port-{server.server_port}"
    left_by_a_killed_serve.touch(0o600)
    left_by_a_killed_serve.write_text(password)
    connect()
    assert server.credentials == [None, basic(password), None]


def test_a_missing_or_wrong_password_is_a_clear_error(shared_prefect_server):
    put("shell", url=shared_prefect_server.url)
    with pytest.raises(SlowThinkerError, match=r"needs a password.*Set PREFECT_API_AUTH_STRING"):
        connect()
    put("shell", auth_string="me:wrong")
    with pytest.raises(
        SlowThinkerError, match="refused the password from the variable PREFECT_API_AUTH_STRING"
    ):
        connect()


def test_an_outside_server_and_its_events_go_through_the_proxy(shared_prefect_server, monkeypatch):
    async def open_event_stream():
        proxy.asked.clear()
        async with PrefectEventsClient():
            assert proxy.asked == ["prefect.invalid"]

    url = shared_prefect_server.url
    put("shell", url=url.replace("127.0.0.1", "prefect.invalid"), auth_string=shared_prefect_server.password)
    with http_proxy({"prefect.invalid": int(url.removesuffix("/api").rpartition(":")[2])}) as proxy:
        set_proxies(monkeypatch, ALL_PROXY=proxy.address, NO_PROXY="fd12::/64")
        connect(lambda: run_coro_as_sync(open_event_stream()))
        set_proxies(monkeypatch, ALL_PROXY=f"socks://{proxy.address}")
        with pytest.raises(InputError, match="ALL_PROXY is a SOCKS proxy"):
            connect()
