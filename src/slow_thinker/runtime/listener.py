"""How a flow tells its caller what is going on."""

from slow_thinker.models.call import Call
from slow_thinker.models.run import RunRecord


class Listener:
    """Every callback is a no-op; override what you need. Called from many threads."""

    def run_started(self, run: RunRecord) -> None:
        pass

    def call_started(self, call: Call) -> None:
        pass

    def call_ended(self, call: Call, answer: object | None) -> None:
        pass

    def run_completed(self, run: RunRecord) -> None:
        """The plan is selected and stored. The analysis and the report are still to come."""

    def notice(self, text: str) -> None:
        pass
