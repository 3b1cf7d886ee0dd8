import os
import shutil

import pytest

from tests.support.cluster import Cluster, serving
from tests.support.commands import write_json
from tests.support.proxy import http_proxy
from tests.support.standin import StandIn


@pytest.fixture(scope="package")
def cluster(tmp_path_factory, empty_history):
    folder = tmp_path_factory.mktemp("cluster")
    shutil.copytree(empty_history, folder / "prefect")
    with Cluster(folder) as started:
        yield started


@pytest.fixture(scope="package")
def site(tmp_path_factory):
    """One `serve` in a new home, started behind odd proxies in a folder whose files try to reconfigure it."""
    folder = tmp_path_factory.mktemp("site")
    settings = "PREFECT_SERVER_API_AUTH_STRING=known:known\nPREFECT_SERVER_UI_ENABLED=false\n"
    (folder / ".env").write_text(settings)
    (folder / ".env").chmod(0o644)
    (folder / "prefect.toml").write_text('[server.api]\nbase_path = "/elsewhere"\n')
    (folder / "pyproject.toml").write_text("[tool.prefect.server.database]\necho = true\n")
    with StandIn() as provider, http_proxy() as proxy:
        environment = os.environ | {
            "SLOW_THINKER_HOME": str(folder / "home"),
            "ALL_PROXY": f"socks5://{proxy.address}",
            "http_proxy": proxy.address,
            "no_proxy": "fd12:3456::/64,[::1]:80",
        }
        base = {"llm_configs": [provider.llm(f"m{slot}") for slot in (1, 2, 3)], "refinement_rounds": 0}
        keyless = {"llm_configs": [{"model": "anthropic/claude-sonnet-5"}]}
        files = [write_json(folder / "team.json", base), write_json(folder / "keyless.json", keyless)]
        options = ["--base", files[0], "--base", files[1], "--monthly-budget", "50"]
        with serving(folder, *options, env=environment, fresh=True) as (_, api):
            api.folder, api.home, api.environment = folder, folder / "home", environment
            api.provider, api.proxy, api.root = provider, proxy, api.url.removesuffix("/api")
            yield api
