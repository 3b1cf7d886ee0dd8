"""Runs a user's Python function as a command, so that it can be ended at its deadline.

It is started by its path and imports nothing of the package, so it starts quickly.
"""

import importlib
import importlib.util
import json
import os
import sys
from pathlib import Path
from typing import Any


def load(source: str, name: str) -> Any:
    if source.endswith(".py"):
        sys.path.insert(0, str(Path(source).absolute().parent))
        spec = importlib.util.spec_from_file_location("slow_thinker_evaluator", source)
        assert spec and spec.loader
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    else:
        module = importlib.import_module(source)
    function = getattr(module, name, None)
    if not callable(function):
        sys.exit(f"{source} has no function named {name}")
    return function


def main(source: str, name: str) -> None:
    given = sys.stdin.read()
    with os.fdopen(os.dup(1), "w") as answer:
        os.dup2(2, 1)  # The function's prints must not mix with its answer.
        function = load(source, name)
        if given:  # With no input, loading is all that is asked for.
            request = json.loads(given)
            result = function(request["case"], request["plan"])
            json.dump(result, answer, default=float)  # NumPy's numbers, Fraction, Decimal.


if __name__ == "__main__":
    main(*sys.argv[1:])
