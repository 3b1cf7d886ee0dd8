"""Several language models draft a plan, refine it and vote."""

import os

# Prefect sends analytics as it is imported, and other libraries heed this too.
os.environ.setdefault("DO_NOT_TRACK", "1")
