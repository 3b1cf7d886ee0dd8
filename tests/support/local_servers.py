"""Real Ollama and llama-server on loopback ports, each serving the 135M model."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import httpx
import pytest

from slow_thinker.llm.embedded.cache import model_file
from slow_thinker.llm.embedded.names import locate

_START_S = 120


def _weights():
    return model_file(locate("local/HuggingFaceTB/SmolLM2-135M-Instruct"), 1)


def _program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not on PATH (see .ci/install-programs)")


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@contextmanager
def _serving(command, health_url, log, env=None):
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output, env=env) as server:
        try:
            deadline = time.monotonic() + _START_S
            while not _is_up(health_url):
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.1)
            yield
        finally:
            server.terminate()


def _is_up(url):
    with suppress(httpx.TransportError):
        return httpx.get(url, trust_env=False).is_success
    return False


@contextmanager
def ollama(folder):
    """Gives an entry for `llm_configs`."""
    program, url = _program("ollama"), f"http://127.0.0.1:{_free_port()}"
    own = {"HOME": str(folder), "OLLAMA_HOST": url, "OLLAMA_NO_CLOUD": "1", "PATH": os.environ["PATH"]}
    (folder / "Modelfile").write_text(f"FROM {_weights()}\nPARAMETER num_thread 1\n")
    with _serving([program, "serve"], url, folder / "log", own):
        subprocess.run([program, "create", "small"], cwd=folder, env=own, check=True, capture_output=True)
        yield {"model": "ollama_chat/small", "api_base": url}


@contextmanager
def llama_server(folder, context_tokens):
    """Gives an entry for `llm_configs`."""
    program, port = _program("llama-server"), _free_port()
    url = f"http://127.0.0.1:{port}"
    options = f"--host 127.0.0.1 --port {port} --ctx-size {context_tokens} --threads 1 --parallel 1 --offline"
    with _serving([program, "--model", _weights(), *options.split()], f"{url}/health", folder / "log"):
        yield {"model": "openai/small", "api_base": f"{url}/v1"}
