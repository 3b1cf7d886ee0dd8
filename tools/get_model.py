"""Gets the default model ahead of its first run: python -m tools.get_model"""

import sys
from pathlib import Path

from slow_thinker.env_file import read_dotenv
from slow_thinker.llm.embedded.cache import model_file
from slow_thinker.llm.embedded.cores import thread_count
from slow_thinker.llm.embedded.names import locate
from slow_thinker.models.errors import Interrupted, SlowThinkerError
from slow_thinker.models.llm_config import DEFAULT_MODEL

try:
    read_dotenv()
    source = locate(DEFAULT_MODEL)
    if not isinstance(source, Path):
        model_file(source, thread_count())
except SlowThinkerError as error:
    sys.exit(f"Error: {error}")
except KeyboardInterrupt:
    sys.exit(Interrupted.exit_code)
