"""A small study whose scores a test decides, and a webhook on loopback."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

from tests.support.recorded import PRICE, Recording

WORD = "quokka"


def nightly(provider, cases, **base):
    one_call = {"num_voters": 0, "refinement_rounds": 0, "generate_report": False}
    return {
        "name": "nightly",
        "cases": [{"task": f"Plan move number {number}."} for number in range(cases)],
        "base": {"llm_configs": [provider.llm("m1", price=PRICE)], **one_call, **base},
        "evaluators": [{"type": "checks", "name": "coverage", "must_cover": [WORD]}],
    }


def scoring(passes):
    """A script for the stand-in, whose plan scores 1 if `passes(request)` and otherwise 0."""
    plan = Recording("incident").data["proposals"][0]["reply"]

    def script(seen):
        if seen.schema_name != "proposal":
            return None
        first = plan["steps"][0] | {"title": WORD if passes(seen) else "Begin"}
        return json.dumps(plan | {"steps": [first, *plan["steps"][1:]]})

    return script


@contextmanager
def webhook():
    """Its address, and the bodies that are posted to it."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/", received
        finally:
            server.shutdown()
