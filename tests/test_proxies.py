"""Proxy variables: the rules, and the real clients that follow them."""

import os
import socket
from urllib.parse import urlsplit

import httpx
import httpx2
import psutil
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from slow_thinker.llm.gateway import Gateway
from slow_thinker.proxies import UnusableProxy, proxy_for, reaching
from tests.support.commands import slow_thinker, write_json
from tests.support.proxy import http_proxy, set_proxies
from tests.support.standin_calls import NAMES, ask, open_line
from tests.support.standin_wires import WIRES

PROXY = "http://127.0.0.1:9"
ODD_NO_PROXY = "fd12:3456::/64,[::1],[fd00::1]:8080,10.0.0.0/8,*.corp.invalid,intranet.invalid:8443,<local>"
UNUSABLE = [
    "socks://127.0.0.1:9/",
    "socks5://me:secret@127.0.0.1:9",
    "SOCKS5H://127.0.0.1:9",
    "ftp://x.invalid",
]
UNUSABLE += ["http://", "http://127.0.0.1:port", "http://[::1"]


@pytest.mark.parametrize(
    ("no_proxy", "host", "is_direct"),
    [
        *(("", host, True) for host in ("localhost", "LOCALHOST.", "127.0.0.1", "127.0.1.1", "[::1]:80")),
        ("", "localhost.invalid", False),
        ("", "127.0.0.1.invalid", False),
        ("a.invalid, *", "b.invalid", True),
        ("a.invalid", "api.a.invalid", True),
        ("a.invalid", "data.invalid", False),
        ("http://A.invalid/", "a.invalid", True),
        (ODD_NO_PROXY, "[fd12:3456::9]", True),
        (ODD_NO_PROXY, "[fd12:3457::9]", False),
        (ODD_NO_PROXY, "[fd00::1]:8080", True),
        (ODD_NO_PROXY, "[fd00::1]", False),
        (ODD_NO_PROXY, "10.1.2.3", True),
        (ODD_NO_PROXY, "192.0.2.1", False),
        (ODD_NO_PROXY, "llm.corp.invalid", True),
        (ODD_NO_PROXY, "intranet.invalid:8443", True),
        (ODD_NO_PROXY, "intranet.invalid", False),
        ("[fd00::]/8", "[fd00::1]", True),
    ],
)
def test_which_hosts_are_reached_directly(no_proxy, host, is_direct, monkeypatch):
    set_proxies(monkeypatch, ALL_PROXY=PROXY, NO_PROXY=no_proxy)
    url, expected = f"https://{host}/v1", None if is_direct else PROXY
    assert proxy_for(url) == expected
    with reaching("http://127.0.0.1:9"):
        assert proxy_for(url) == expected


@pytest.mark.parametrize("name", ["ALL_PROXY", "https_proxy"])
@pytest.mark.parametrize("value", UNUSABLE)
def test_an_unusable_proxy_is_an_error_only_where_it_is_needed(name, value, monkeypatch):
    set_proxies(monkeypatch, **{name: value})
    with reaching("https://localhost:9"), pytest.raises(UnusableProxy, match=name.upper()) as raised:
        proxy_for("https://models.invalid")
    assert ("SOCKS" in str(raised.value)) == value.lower().startswith("socks")
    assert "secret" not in str(raised.value)


def test_the_proxy_for_a_scheme_comes_before_the_one_for_all(monkeypatch):
    set_proxies(monkeypatch, HTTPS_PROXY="127.0.0.1:9", ALL_PROXY=UNUSABLE[0])
    assert proxy_for("https://models.invalid") == PROXY


PIECES = [
    *"[]:/,.*%@- é",
    "::",
    "fd12",
    "::1",
    "64",
    "99999",
    "10.0.0.0",
    "a.invalid",
    "http://",
    "socks5://",
]
odd_text = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(odd_text, odd_text)
@example(UNUSABLE[0], ODD_NO_PROXY)
def test_no_setting_crashes_httpx_or_outlasts_the_block(proxy, no_proxy):
    with pytest.MonkeyPatch.context() as patch:
        set_proxies(patch, ALL_PROXY=proxy, NO_PROXY=no_proxy)
        before = dict(os.environ)
        with reaching("http://127.0.0.1:9"), reaching("http://[::1]:9"):
            httpx.Client(verify=False).close()
            httpx2.Client(verify=False).close()
        assert dict(os.environ) == before


@pytest.mark.parametrize("wire", WIRES)
@pytest.mark.parametrize("scheme", ["socks://", "socks5h://", "http://", ""])
def test_a_loopback_model_is_called_directly(scheme, wire, monkeypatch):
    with http_proxy() as proxy, open_line() as line:
        set_proxies(monkeypatch, all_proxy=scheme + proxy.address, NO_PROXY=ODD_NO_PROXY)
        assert line.ask(wire=wire).outcome == "ok"
        assert not proxy.asked


def outside(provider, wire="openai"):
    llm = provider.llm(NAMES.get(wire, "m1"), wire)
    return llm | {"api_base": llm["api_base"].replace("127.0.0.1", "models.invalid")}


@pytest.mark.parametrize("wire", WIRES)
def test_an_outside_model_is_called_through_the_proxy(wire, provider, monkeypatch):
    with http_proxy({"models.invalid": urlsplit(provider.url).port}) as proxy, Gateway() as gateway:
        set_proxies(monkeypatch, HTTP_PROXY=proxy.address, ALL_PROXY=UNUSABLE[0], NO_PROXY=ODD_NO_PROXY)
        assert ask(gateway, outside(provider, wire)).outcome == "ok"
        assert proxy.asked == ["models.invalid"]


@pytest.mark.parametrize("wire", WIRES)
def test_an_outside_model_behind_a_socks_proxy_fails_for_free(wire, provider, monkeypatch):
    set_proxies(monkeypatch, ALL_PROXY=UNUSABLE[1])
    with Gateway() as gateway:
        reply = ask(gateway, outside(provider, wire))
    assert (reply.outcome, reply.cost_usd) == ("failed", 0)
    assert "ALL_PROXY is a SOCKS proxy" in reply.error


def test_a_refusing_proxy_does_not_show_its_password(monkeypatch):
    with http_proxy() as proxy, Gateway() as gateway:
        set_proxies(monkeypatch, HTTPS_PROXY=f"http://me:hunter2@{proxy.address}")
        reply = ask(gateway, {"model": "openai/m1", "api_base": "https://models.invalid/v1"})
    assert "407" in reply.error
    assert "hunter2" not in reply.error


@pytest.mark.parametrize("wire", WIRES)
def test_the_socket_of_a_call_is_kept_alive(wire):
    options = []

    def look_at_the_socket(_):
        for each in psutil.Process().net_connections():
            if each.raddr and each.raddr.port == urlsplit(line.provider.url).port:
                with socket.socket(fileno=os.dup(each.fd)) as own:
                    idle = getattr(socket, "TCP_KEEPIDLE", None) or socket.TCP_KEEPALIVE
                    is_on = own.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
                    options.append((bool(is_on), own.getsockopt(socket.IPPROTO_TCP, idle)))

    with open_line() as line:
        line.ask(look_at_the_socket, wire)
    assert options == [(True, 60)]


@pytest.mark.parametrize(
    ("command", "variables"),
    [
        (["--task", "Plan.", "--base", "base.json"], {"ALL_PROXY": "socks://{}/"}),
        (["doctor", "--base", "base.json"], {"NO_PROXY": "localhost,127.0.0.1,fd12:3456::/64"}),
        (
            ["study", "study.json"],
            {"all_proxy": "socks5h://{}", "HTTP_PROXY": "{}", "no_proxy": ODD_NO_PROXY},
        ),
    ],
)
@pytest.mark.usefixtures("used_home")
def test_commands_work_whatever_the_proxy_settings(command, variables, provider, tmp_path, monkeypatch):
    base = {"llm_configs": [provider.llm("m1"), provider.llm("m2")], "refinement_rounds": 0}
    write_json(tmp_path / "base.json", base)
    write_json(tmp_path / "study.json", {"name": "s", "cases": [{"task": "Plan a fair."}], "base": base})
    with http_proxy() as proxy:
        set_proxies(monkeypatch, **{name: value.format(proxy.address) for name, value in variables.items()})
        done = slow_thinker(*command, cwd=tmp_path, fresh=True)
    assert done.returncode == 0, done.stderr
    assert provider.requests
    assert not proxy.asked
    assert not [log for log in (tmp_path / "home/logs").iterdir() if "Traceback" in log.read_text()]
