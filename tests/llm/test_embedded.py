"""The embedded runtime on the real 135M model."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import gguf
import httpx
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slow_thinker.llm.embedded.cache import model_file
from slow_thinker.llm.embedded.cores import BRIEF_SPIN, choose_spin, thread_count
from slow_thinker.llm.embedded.names import HubFile, locate
from slow_thinker.llm.embedded.runtime import check_name, endpoint
from slow_thinker.models.errors import InputError
from slow_thinker.models.llm_config import LlmConfig

MODEL = "local/HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(scope="module")
def small():
    return endpoint(LlmConfig(model=MODEL))


def client(served):
    headers = {"Authorization": f"Bearer {served.api_key}"}
    return httpx.Client(base_url=served.api_base.removesuffix("/v1"), headers=headers, trust_env=False)


def ask(served, text, timeout=120, **options):
    body = {"messages": [{"role": "user", "content": text}], "temperature": 0, "max_tokens": 12, **options}
    with client(served) as http:
        return http.post("/v1/chat/completions", json=body, timeout=timeout)


def test_the_converted_model_knows_a_fact(small):
    assert "Paris" in ask(small, "What is the capital of France?").json()["choices"][0]["message"]["content"]


def test_a_reply_keeps_to_its_schema(small):
    schema = {
        "type": "object",
        "properties": {"pick": {"enum": ["A", "B"]}},
        "required": ["pick"],
        "additionalProperties": False,
    }
    shape = {"type": "json_schema", "json_schema": {"name": "vote", "schema": schema}}
    reply = ask(small, "Write a poem.", response_format=shape, max_tokens=60).json()
    assert json.loads(reply["choices"][0]["message"]["content"])["pick"] in ("A", "B")


def test_a_shared_beginning_is_read_once(small):
    brief = "Plan the move of an office of forty people. " * 8
    ask(small, brief + "Draft it.", max_tokens=1)
    usage = ask(small, brief + "Vote on it.", max_tokens=1).json()["usage"]
    assert usage["prompt_tokens"] - usage["prompt_tokens_details"]["cached_tokens"] < 15


def test_a_prompt_longer_than_the_context_is_refused(small):
    response = ask(small, "word " * small.context_tokens)
    assert response.status_code == 400
    assert "context size" in response.text


def test_a_reply_that_fills_the_context_ends_as_cut_short():
    narrow = endpoint(LlmConfig(model=MODEL, context_tokens=256))
    reply = ask(narrow, "word " * 215, max_tokens=500, ignore_eos=True).json()
    assert narrow.context_tokens == 256
    assert reply["choices"][0]["finish_reason"] == "length"
    assert reply["usage"]["total_tokens"] <= 256


def test_the_server_is_on_loopback_and_needs_its_key(small):
    assert small.api_base.startswith("http://127.0.0.1:")
    assert httpx.post(f"{small.api_base}/chat/completions", json={}, trust_env=False).status_code == 401
    assert small.api_key not in repr(small)


def test_threads_and_names_for_one_file_share_a_server(small):
    names = [MODEL, f"local/{model_file(locate(MODEL), 1)}"] * 2
    with ThreadPoolExecutor() as pool:
        assert set(pool.map(lambda name: endpoint(LlmConfig(model=name)), names)) == {small}


def test_closing_the_connection_stops_generation(small):
    with pytest.raises(httpx.ReadTimeout):
        ask(small, "Count.", timeout=0.3, max_tokens=8000, ignore_eos=True)
    # The next call gets the only slot long before 8,000 tokens could be written. Polling /slots instead
    # would keep the server from noticing: it looks at the connection after a second without any result.
    assert ask(small, "Hello.", timeout=30, max_tokens=1).status_code == 200


BUSY_PROCESS = f"""
import signal, sys, threading, time, httpx
from slow_thinker.llm.embedded.runtime import endpoint
from slow_thinker.models.llm_config import LlmConfig

for number in signal.SIGINT, signal.SIGTERM:
    signal.signal(number, lambda number, _: sys.exit(number))
served = endpoint(LlmConfig(model="{MODEL}"))
body = dict(prompt="Count", max_tokens=8000, ignore_eos=True, stream=True)
headers = dict(Authorization="Bearer " + served.api_key)
http = httpx.Client(headers=headers, trust_env=False, timeout=None)
reply = http.send(http.build_request("POST", served.api_base + "/completions", json=body), stream=True)
print("writing", flush=True)
time.sleep(600)
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_reaches_python_and_the_process_ends_silently_mid_reply(small, number):
    pipe = subprocess.PIPE
    process = subprocess.Popen([sys.executable, "-c", BUSY_PROCESS], stdout=pipe, stderr=pipe, text=True)
    try:
        assert process.stdout.readline() == "writing\n"
        process.send_signal(number)
        assert process.communicate(timeout=30) == ("", "")
        assert process.returncode == number
    finally:
        process.kill()


def test_a_file_that_is_cut_short_is_named_as_damaged(tmp_path, capfd):
    (tmp_path / "cut.gguf").write_bytes(b"GGUF\x03\x00\x00\x00\x05")
    with pytest.raises(InputError, match="cut short"):
        endpoint(LlmConfig(model=f"local/{tmp_path}/cut.gguf"))
    assert capfd.readouterr() == ("", "")


def test_an_unsupported_architecture_is_named(tmp_path, capfd):
    writer = gguf.GGUFWriter(tmp_path / "odd.gguf", "abacus")
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    with pytest.raises(InputError, match="architecture 'abacus'"):
        endpoint(LlmConfig(model=f"local/{tmp_path}/odd.gguf"))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("", "has no model"),
        ("HuggingFaceTB/SmolLM2-7B", "has no model"),
        ("absent.gguf", "doesn't exist"),
        ("models/small/absent.gguf", "doesn't exist"),
        ("owner/repo/../../../x.gguf", "doesn't exist"),
        ("notes.gguf", "not a GGUF file"),
        ("nul\0.gguf", "Can't read"),
        ("owner/repo/big-00001-of-00003.gguf", "split model"),
    ],
)
def test_a_bad_name_is_refused(name, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "models/small").mkdir(parents=True)
    (tmp_path / "notes.gguf").write_text("Not a model.")
    with pytest.raises(InputError, match=cause):
        check_name(f"local/{name}")


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["a", "b-1", "..", ".", "", "~", "\\", "é"]), max_size=5))
def test_a_hub_name_stays_inside_the_cache(parts):
    try:
        source = locate("local/" + "/".join([*parts, "m.gguf"]))
    except InputError:
        return
    assert isinstance(source, HubFile)
    assert set(f"{source.repo}/{source.file}".split("/")) <= {"a", "b-1", "m.gguf"}


@pytest.mark.parametrize("count", ["0", "-1", "two", "1.5", "100000"])
def test_a_bad_thread_count_is_refused(count, monkeypatch):
    monkeypatch.setenv("SLOW_THINKER_THREADS", count)
    with pytest.raises(InputError, match="SLOW_THINKER_THREADS"):
        thread_count()


@pytest.mark.parametrize(
    ("looks", "chosen", "spin"),
    [
        ([[5, 10]], None, None),
        ([[100, 100], [90, 0], [0, 20]], None, None),
        ([[100, 0]] * 5, None, BRIEF_SPIN),
        ([[50, 50]] * 5, None, BRIEF_SPIN),
        ([[100, 100, 0, 0]], None, None),
        ([[100, 100]] * 5, "7", "7"),
    ],
)
def test_threads_spin_briefly_only_if_their_cores_stay_busy(looks, chosen, spin, monkeypatch):
    loads = iter(looks)
    monkeypatch.setattr(psutil, "cpu_percent", lambda *_, **__: next(loads))
    monkeypatch.setattr(os, "environ", {"GOMP_SPINCOUNT": chosen} if chosen else {})
    choose_spin(2)
    assert os.environ.get("GOMP_SPINCOUNT") == spin


def test_checking_a_name_imports_nothing_heavy():
    code = (
        f"import sys; from slow_thinker.llm.embedded.runtime import check_name; check_name('{MODEL}');"
        "print(*{'xllamacpp', 'gguf', 'numpy', 'huggingface_hub'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "\n"
