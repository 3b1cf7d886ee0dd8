"""The one import of LiteLLM, set up to stay quiet and to contact nothing but the model."""

import logging
import os

os.environ.update(
    LITELLM_MODE="PRODUCTION",  # Or it loads a .env found above its own install folder.
    LITELLM_LOCAL_MODEL_COST_MAP="True",  # Or prices are fetched, and can change mid-run.
    LITELLM_OFFLINE_MODE="true",
    # No cap: a call that queued for a connection would spend its deadline there.
    AIOHTTP_CONNECTOR_LIMIT="0",
    AIOHTTP_CONNECTOR_LIMIT_PER_HOST="0",
)

import litellm
from litellm._internal_context import is_internal_call
from litellm.llms.custom_httpx.aiohttp_transport import LiteLLMAiohttpTransport as Transport

__all__ = ["Transport", "is_internal_call", "litellm"]

litellm.suppress_debug_info = True
# Its log lines quote providers' errors, keys and all. The gateway reports each fault itself.
logging.getLogger("LiteLLM").disabled = True
