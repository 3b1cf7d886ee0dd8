"""Which proxy a request goes through, by HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and NO_PROXY.

Loopback is always reached directly. A proxy that we can't use is an error, never a direct connection.
"""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import NamedTuple
from urllib.parse import urlsplit
from urllib.request import getproxies, getproxies_environment

from slow_thinker.models.errors import InputError

# Holds the user's NO_PROXY once `library_environment` has cut that down to what httpx can read.
_WHOLE_LIST = "SLOW_THINKER_PROXY_EXEMPTIONS"
# These replace a proxy that would crash httpx. Removing it would let other clients connect directly.
_SOCKS, _MALFORMED = "http://socks-proxy.invalid", "http://malformed-proxy.invalid"
_LOOPBACK = "localhost,127.0.0.1,::1,127.0.0.0/8,0.0.0.0"
_NO_PROXY_ENTRY = re.compile(
    r"(?:\w+://)?(?:\[(?P<bracketed>[^]]+)\](?P<prefix>/\d+)?|(?P<bare>.+?))(?::(?P<port>\d{1,5}))?/?"
)


class UnusableProxy(InputError):
    pass


class _Exemption(NamedTuple):
    """An entry of NO_PROXY. A name includes its subdomains."""

    hosts: str | IPv4Network | IPv6Network
    port: int | None = None

    def covers(self, host: str, port: int) -> bool:
        if self.port not in (None, port):
            return False
        if isinstance(self.hosts, str):
            return self.hosts == "*" or f".{host}".endswith(f".{self.hosts.lstrip('.')}")
        address = _network(host)
        return address is not None and address.network_address in self.hosts

    def for_httpx(self) -> str | None:
        """None for what it can't read: an IPv6 range or port."""
        hosts = self.hosts
        text = hosts if isinstance(hosts, str) else str(hosts.network_address)
        if not isinstance(hosts, str) and hosts.num_addresses > 1:
            return str(hosts) if hosts.version == 4 and self.port is None else None
        if self.port is None:
            return text
        return None if ":" in text else f"{text}:{self.port}"


def proxy_for(url: str) -> str | None:
    """The proxy's URL, or None for a direct connection. Raises UnusableProxy."""
    settings = _settings()
    if (kind := _kind_for(url, settings)) is None:
        return None
    if (proxy := _normalized(settings[kind])) not in (_SOCKS, _MALFORMED):
        return proxy
    problem = (
        "is a SOCKS proxy, which isn't supported" if proxy == _SOCKS else "is not an HTTP proxy's address"
    )
    target = urlsplit(url)
    # Its value is left out, as it may hold a password.
    raise UnusableProxy(
        f"{kind.upper()}_PROXY {problem}. Set {target.scheme.upper()}_PROXY to an HTTP proxy"
        f" (http://HOST:PORT), or add {target.hostname} to NO_PROXY to connect directly."
    )


def proxy_variables(url: str) -> list[str]:
    """The names of the variables that may set the URL's proxy, in any case."""
    kind = _kind_for(url, _settings())
    return [name for name in os.environ if name.lower() == f"{kind}_proxy"]


def library_environment(*urls: str) -> dict[str, str]:
    """Variables that make httpx and websockets reach the URLs as `proxy_for` says. Empty with no settings."""
    if not (settings := _settings()):
        return {}
    wanted = {
        kind: _normalized(value) for kind, value in settings.items() if kind in ("http", "https", "all")
    }
    direct = [each.for_httpx() for each in _exemptions(settings)]
    for url in urls:
        target = urlsplit(url)
        if proxy := proxy_for(url):
            wanted[target.scheme.replace("http", "ws")] = proxy  # websockets ignores ALL_PROXY.
        else:
            direct.append(target.hostname)  # httpx and websockets don't match CIDR ranges.
    wanted["no"] = "*" if "*" in direct else ",".join(dict.fromkeys(filter(None, direct)))
    current = getproxies_environment()
    changed = {f"{kind}_proxy": value for kind, value in wanted.items() if value != current.get(kind)}
    return changed | {_WHOLE_LIST: settings.get("no", "")}


_lock = threading.Lock()
_reached: list[str] = []
_replaced: dict[str, str | None] = {}


@contextmanager
def reaching(url: str) -> Iterator[None]:
    """Set the proxy variables for `url`. Prefect's and Hugging Face's clients read only the environment.

    The environment is put back when the last thread leaves.
    """
    with _lock:
        for name, value in library_environment(*_reached, url).items():
            _replaced.setdefault(name, os.environ.get(name))
            os.environ[name] = value
        _reached.append(url)
    try:
        yield
    finally:
        with _lock:
            _reached.remove(url)
            while _replaced and not _reached:
                name, before = _replaced.popitem()
                if before is None:
                    os.environ.pop(name, None)
                else:
                    os.environ[name] = before


def is_reached_by_others() -> bool:
    """Within `reaching`: whether another thread is in it too, so that the environment will stay."""
    return len(_reached) > 1


def _settings() -> dict[str, str]:
    return getproxies() | ({"no": os.environ[_WHOLE_LIST]} if _WHOLE_LIST in os.environ else {})


def _kind_for(url: str, settings: dict[str, str]) -> str | None:
    """Which setting applies: "http", "https" or "all"."""
    target = urlsplit(url)
    kind = next((kind for kind in (target.scheme, "all") if kind in settings), None)
    host, port = (target.hostname or "").rstrip("."), target.port or (443 if target.scheme == "https" else 80)
    return kind if kind and not any(each.covers(host, port) for each in _exemptions(settings)) else None


def _normalized(proxy: str) -> str:
    import httpx  # Most users have no proxy, and their server should start before this import.

    proxy = proxy.strip() if "://" in proxy else f"http://{proxy.strip()}"
    if re.match(r"socks\w*://", proxy, re.IGNORECASE):
        return _SOCKS
    try:
        parts = urlsplit(proxy)
        is_http = parts.scheme in ("http", "https") and parts.port != 0
        has_host = httpx.URL(proxy).host
    except (ValueError, httpx.InvalidURL):
        return _MALFORMED
    return proxy if is_http and has_host else _MALFORMED


def _exemptions(settings: dict[str, str]) -> Iterator[_Exemption]:
    """Like curl, it skips an entry that it can't read."""
    for entry in re.split(r"[,;\s]+", f"{settings.get('no', '')},{_LOOPBACK}".lower()):
        if hosts := _network(entry):
            yield _Exemption(hosts)
        elif entry == "*":
            yield _Exemption(entry)
        elif parts := _NO_PROXY_ENTRY.fullmatch(entry):
            host = parts["bare"] or parts["bracketed"] + (parts["prefix"] or "")
            port = int(parts["port"]) if parts["port"] else None
            if hosts := _network(host):
                yield _Exemption(hosts, port)
            elif name := re.fullmatch(r"\*?(\.?[\w-]+(?:\.[\w-]+)*)\.?", host, re.ASCII):
                yield _Exemption(name[1], port)


def _network(text: str) -> IPv4Network | IPv6Network | None:
    try:
        return ip_network(text.partition("%")[0], strict=False)
    except ValueError:
        return None
