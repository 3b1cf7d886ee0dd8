"""A run's lineage: the step that each step carries on, and who introduced it."""

from slow_thinker.protocol.lineage.matching import previous_ids
from slow_thinker.protocol.lineage.origins import Origin, shares, trace

__all__ = ["Origin", "previous_ids", "shares", "trace"]
