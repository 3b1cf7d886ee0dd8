"""Downloading and converting, against a stand-in hub on loopback."""

import hashlib
import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import gguf
import numpy as np
import pytest
from huggingface_hub import close_session

from slow_thinker.llm.embedded import cache, hub
from slow_thinker.llm.embedded.names import HubFile, HubWeights
from slow_thinker.models.errors import InputError, SlowThinkerError
from tests.support.proxy import http_proxy, set_proxies

FILE = HubFile("owner/repo", "model.gguf")
CONTENT = b"GGUF" + np.random.default_rng(0).bytes(5000)
QUERY = np.random.default_rng(0).integers(-100, 100, (32, 32)).astype(np.float32)


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append((self.command, self.headers))
        content = self.server.files.get(self.path.rpartition("/")[2])
        start = int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=").rstrip("-"))
        self.send_response(404 if content is None else 206 if start else 200)
        content = content or b""
        self.send_header("X-Repo-Commit", "c" * 40)
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("Content-Length", str(len(content) - start))
        self.end_headers()
        return content[start:]

    def do_GET(self):
        self.wfile.write(self.server.damage(self.do_HEAD()))

    def log_message(self, *_):
        pass


def tiny_repository():
    data = (QUERY.view(np.uint32) >> 16).astype("<u2").tobytes()
    entry = {"dtype": "BF16", "shape": QUERY.shape, "data_offsets": [0, len(data)]}
    header = json.dumps({"model.layers.0.self_attn.q_proj.weight": entry}).encode()
    config = {
        **dict.fromkeys(["num_hidden_layers", "bos_token_id", "eos_token_id"], 1),
        **dict.fromkeys(["hidden_size", "intermediate_size", "max_position_embeddings"], 32),
        **dict.fromkeys(["num_attention_heads", "num_key_value_heads"], 8),
        **dict.fromkeys(["rms_norm_eps", "rope_theta"], 1.0),
    }
    tokenizer = {"model": {"vocab": {"a": 0, "b": 1}, "merges": ["a b"]}, "added_tokens": []}
    return {
        "config.json": json.dumps(config).encode(),
        "tokenizer.json": json.dumps(tokenizer).encode(),
        "tokenizer_config.json": b'{"chat_template": "x"}',
        "model.safetensors": len(header).to_bytes(8, "little") + header + data,
    }


@pytest.fixture(autouse=True)
def served(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.files, server.requests, server.damage = {FILE.file: CONTENT, **tiny_repository()}, [], bytes
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("SLOW_THINKER_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(hub, "hf_hub_url", partial(hub.hf_hub_url, endpoint=address))
        monkeypatch.setattr(hub.constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(hub.constants, "DOWNLOAD_CHUNK_SIZE", 1000)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def interrupt(source, stage):
    @contextmanager
    def bar(label, *_):
        moves = []

        def advance(count):
            moves.append(count)
            if label.startswith(stage) and len(moves) == 2:
                raise KeyboardInterrupt

        yield advance

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(cache, "bar", bar)
        cache.model_file(source, 1)


def downloads(served):
    return [headers for method, headers in served.requests if method == "GET"]


def test_a_download_states_its_size_and_happens_once(served, capsys):
    with ThreadPoolExecutor() as pool:
        (path,) = set(pool.map(cache.model_file, [FILE] * 3, [1] * 3))
    assert path.read_bytes() == CONTENT
    (headers,) = downloads(served)
    assert "agent/" not in headers["User-Agent"]
    output = capsys.readouterr()
    assert "once: 5.0 kB" in output.err
    assert not output.out
    served.requests.clear()
    assert cache.model_file(FILE, 1) == path
    assert not served.requests


def test_an_interrupted_download_goes_on_from_where_it_stopped(served):
    interrupt(FILE, "Downloading")
    assert cache.model_file(FILE, 1).read_bytes() == CONTENT
    assert downloads(served)[-1]["Range"] == "bytes=1000-"


def test_a_file_that_changed_meanwhile_starts_again(served):
    interrupt(FILE, "Downloading")
    served.files[FILE.file] = CONTENT[::-1]
    assert cache.model_file(FILE, 1).read_bytes() == CONTENT[::-1]


def test_an_interrupted_conversion_is_redone_without_a_download(served):
    interrupt(HubWeights("owner/repo"), "Converting")
    served.requests.clear()
    path = cache.model_file(HubWeights("owner/repo"), 2)
    assert not downloads(served)
    assert not list(path.parent.glob("*.partial"))
    (tensor,) = gguf.GGUFReader(path).tensors
    paired_rows = [head + row for head in range(0, 32, 4) for row in (0, 2, 1, 3)]
    assert tensor.name == "blk.0.attn_q.weight"
    np.testing.assert_allclose(gguf.dequantize(tensor.data, tensor.tensor_type), QUERY[paired_rows], atol=0.5)


def test_a_damaged_download_is_thrown_away(served):
    served.damage = bytes.swapcase
    with pytest.raises(SlowThinkerError, match="arrived damaged"):
        cache.model_file(FILE, 1)
    served.damage = bytes
    assert cache.model_file(FILE, 1).read_bytes() == CONTENT


@pytest.mark.parametrize(
    "damage",
    [lambda weights: weights[:-2] + b"\x01\x01", lambda weights: b"\xff" * 8 + weights[8:]],
    ids=["a weight", "the header"],
)
def test_weights_that_arrive_damaged_leave_no_model(served, damage):
    weights = served.files["model.safetensors"]
    served.damage = lambda content: damage(content) if content == weights else content
    with pytest.raises(SlowThinkerError, match="Run the command again"):
        cache.model_file(HubWeights("owner/repo"), 1)
    served.damage = bytes
    assert len(gguf.GGUFReader(cache.model_file(HubWeights("owner/repo"), 1)).tensors) == 1


def test_a_file_can_be_read_while_it_arrives(tmp_path):
    has_read = threading.Event()
    download = hub.plan(FILE.repo, FILE.file, tmp_path)
    served_bytes = []

    def advance(count):
        served_bytes.append(count)
        assert len(served_bytes) < 3 or has_read.wait(30)

    with hub.arriving(download, advance) as read:
        assert read(1500) == CONTENT[:1500]
        assert download.bytes_held < len(CONTENT)
        has_read.set()
        assert read(10_000) == CONTENT[1500:]


def test_an_unknown_file_is_bad_input():
    with pytest.raises(InputError, match=r"has no other\.gguf in owner/repo"):
        cache.model_file(HubFile("owner/repo", "other.gguf"), 1)


def test_a_hub_that_is_down_is_explained(served):
    served.shutdown()
    served.server_close()
    with pytest.raises(SlowThinkerError, match="Check the network"):
        cache.model_file(FILE, 1)


def test_a_full_disk_is_found_before_the_download(served, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=100))
    with pytest.raises(SlowThinkerError, match=r"needs 5\.0 kB.*SLOW_THINKER_CACHE"):
        cache.model_file(FILE, 1)
    assert not downloads(served)


@pytest.fixture
def new_hub_client():
    """The hub's client reads the proxy settings once."""
    close_session()
    yield
    close_session()


@pytest.mark.parametrize("host", ["127.0.0.1", "hub.invalid"])
def test_only_an_outside_hub_is_reached_through_the_proxy(host, served, new_hub_client, monkeypatch):
    monkeypatch.setattr(
        hub, "hf_hub_url", partial(hub.hf_hub_url, endpoint=f"http://{host}:{served.server_port}")
    )
    with http_proxy({"hub.invalid": served.server_port}) as proxy:
        set_proxies(
            monkeypatch, HTTP_PROXY=proxy.address, ALL_PROXY="socks://127.0.0.1:9", NO_PROXY="fd12::/64"
        )
        assert cache.model_file(FILE, 1).read_bytes() == CONTENT
    assert set(proxy.asked) == {host} - {"127.0.0.1"}


def test_a_download_through_a_socks_proxy_is_a_clear_error(new_hub_client, monkeypatch):
    monkeypatch.setattr(hub, "hf_hub_url", partial(hub.hf_hub_url, endpoint="https://hub.invalid"))
    set_proxies(monkeypatch, all_proxy="socks5://127.0.0.1:9")
    with pytest.raises(InputError, match=r"ALL_PROXY is a SOCKS proxy.*Set HTTPS_PROXY"):
        cache.model_file(FILE, 1)
