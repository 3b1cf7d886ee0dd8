"""An HTTP proxy on loopback. It knows made-up names, and connects to nothing but the servers it is given."""

import os
import re
import select
import socket
import threading
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit


def _for_the_server(content):
    """A request names its whole URL to a proxy, but only its path to a server."""
    return re.sub(rb"^([A-Z]+) http://[^/]+", rb"\1 ", content)


class _Relay(BaseRequestHandler):
    def handle(self):
        first = self.request.recv(65536)
        method, target, _ = first.decode("latin-1").split(" ", 2)
        host = urlsplit(f"//{target}" if method == "CONNECT" else target).hostname
        self.server.asked.append(host)
        if host not in self.server.ports:
            self.request.sendall(b"HTTP/1.1 407 Refused\r\nContent-Length: 0\r\n\r\n")
            return
        with socket.create_connection(("127.0.0.1", self.server.ports[host])) as far, suppress(OSError):
            if method == "CONNECT":
                self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                far.sendall(_for_the_server(first))
            other = {far: self.request, self.request: far}
            while content := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(_for_the_server(content))


@contextmanager
def http_proxy(ports=None):
    """`ports` maps names to loopback ports. `asked` lists the hosts that clients asked for."""
    with ThreadingTCPServer(("127.0.0.1", 0), _Relay) as server:
        server.daemon_threads, server.ports, server.asked = True, ports or {}, []
        server.address = f"127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def set_proxies(monkeypatch, **variables):
    """Replaces the machine's own."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
