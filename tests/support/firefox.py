"""A real Firefox, driven over WebDriver BiDi, as Playwright can drive only its own build."""

import json
import re
import shutil
import subprocess
from contextlib import contextmanager
from itertools import count

import pytest
from websockets.sync.client import connect


class Tab:
    def __init__(self, socket):
        self._socket, self._ids = socket, count()
        self._send("session.new", capabilities={})
        self._context = self._send("browsingContext.create", type="tab")["result"]["context"]

    def _send(self, method, **params):
        self._socket.send(json.dumps({"id": next(self._ids), "method": method, "params": params}))
        return json.loads(self._socket.recv(timeout=60))  # No event is subscribed to, so this is the answer.

    def goto(self, path):
        self._send("browsingContext.navigate", context=self._context, url=path.as_uri(), wait="complete")

    def evaluate(self, script):
        """A string, number or boolean; None if the script throws or the page is being left."""
        target = {"context": self._context}
        answer = self._send("script.evaluate", expression=script, target=target, awaitPromise=False)
        return answer.get("result", {}).get("result", {}).get("value")


@contextmanager
def firefox(profile):
    program = shutil.which("firefox-esr") or shutil.which("firefox") or pytest.skip("Firefox is not on PATH")
    profile.mkdir()
    command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(found[0] for line in process.stderr if (found := re.search(r"ws://\S+", line)))
            with connect(f"{address}/session", proxy=None) as socket:
                yield Tab(socket)
        finally:
            process.terminate()
