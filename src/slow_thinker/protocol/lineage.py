"""A run's lineage: the step that each step carries on, and who introduced it."""

from slow_thinker.protocol.matching import previous_ids
from slow_thinker.protocol.origins import Origin, shares, trace

__all__ = ["Origin", "previous_ids", "shares", "trace"]
