"""Following a plan with unified-planning. This module needs the `pddl` extra."""

import threading
import warnings
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from unified_planning.engines import UPSequentialSimulator
from unified_planning.environment import get_environment
from unified_planning.io import PDDLReader
from unified_planning.io.pddl_writer import ConverterToPDDLString
from unified_planning.model import Variable
from unified_planning.model.walkers import StateEvaluator

from slow_thinker.models.grade import Unscored

# The library's simulator works only in its global environment, which isn't thread-safe.
_LOCK = threading.Lock()

# PDDL lets an action, a predicate, a type and an object share a name.
get_environment().error_used_name = False
warnings.filterwarnings("ignore", "Name .* already defined", module="unified_planning")


class Outcome(NamedTuple):
    done: int  # How many actions were carried out.
    refusal: str | None  # Why the next one couldn't be.
    unmet_goals: list[str]


class Simulator:
    def __init__(self, domain: str, problem: str) -> None:
        with _LOCK:
            _check_domain(domain)
            self._problem = _parsed(domain, problem)
            _drop_costs(self._problem)
            if unsupported := self._problem.kind.features - UPSequentialSimulator.supported_kind().features:
                features = ", ".join(sorted(unsupported)).lower().replace("_", " ")
                raise Unscored(f"Its PDDL uses features that can't be validated: {features}. Remove them.")
            self._simulator = UPSequentialSimulator(self._problem)
            self._evaluator = StateEvaluator(self._problem)
            self._writer = ConverterToPDDLString(self._problem.environment, _pddl_name)
        self.parameters: dict[str, list[str]] = {
            action.name: [f"?{each.name}" for each in action.parameters] for action in self._problem.actions
        }
        self.objects: set[str] = {each.name for each in self._problem.all_objects}
        self.starts_solved = not self.follow([]).unmet_goals

    def follow(self, actions: Sequence[Sequence[str]]) -> Outcome:
        """Each action is its name, which must be the domain's, and then its objects."""
        with _LOCK:
            state = self._simulator.get_initial_state()
            for done, (name, *objects) in enumerate(actions):
                state, refusal = self._apply(state, self._problem.action(name), objects)
                if refusal:
                    return Outcome(done, refusal, [])
            return Outcome(len(actions), None, list(self._false(self._problem.goals, state)))

    def _apply(self, state: Any, action: Any, names: list[str]) -> tuple[Any, str | None]:
        """The next state, or why there is none."""
        if len(names) != len(action.parameters):
            return None, f"its form is ({' '.join([action.name, *self.parameters[action.name]])})"
        if unknown := [name for name in names if name not in self.objects]:
            return None, f"there is no object {unknown[0]}"
        bound = dict(zip(action.parameters, map(self._problem.object, names), strict=True))
        for parameter, given in bound.items():
            if not parameter.type.is_compatible(given.type):
                return None, f"{given.name} isn't of the type {parameter.type.name}"
        # The simulator folds away facts that never change, so it couldn't name such a precondition.
        preconditions = (each.substitute(bound) for each in action.preconditions)
        if failed := next(self._false(preconditions, state), None):
            return None, f"the precondition {failed} doesn't hold"
        after = self._simulator.apply(state, action, list(bound.values()))
        return after, "its effects conflict, or break a constraint" if after is None else None

    def _false(self, conditions: Iterable[Any], state: Any) -> Iterator[str]:
        """The conjuncts that don't hold, as PDDL, in the order written."""
        for condition in conditions:
            if condition.is_and():
                yield from self._false(condition.args, state)
            elif not self._evaluator.evaluate(condition, state).is_true():
                yield " ".join(self._writer.walk(condition).split())


@lru_cache(maxsize=16)  # A study's cases often share a domain.
def _check_domain(domain: str) -> None:
    _parsed(domain, None)


def _parsed(domain: str, problem: str | None) -> Any:
    try:
        return PDDLReader().parse_problem_string(domain, problem)
    except Exception as error:  # The reader raises many types for bad input, KeyError among them.
        part = "domain" if problem is None else "problem"
        cause = f"{error} isn't declared" if isinstance(error, KeyError) else " ".join(str(error).split())
        raise Unscored(
            f"Its PDDL {part} can't be read: {cause[:300].rstrip('.')}. Correct the {part}."
        ) from None


def _drop_costs(problem: Any) -> None:
    """Costs don't bear on validity, and the simulator refuses a table of them that has gaps."""
    problem.clear_quality_metrics()
    for fluent in problem.get_unused_fluents():
        problem.fluents_defaults.setdefault(fluent, problem.environment.expression_manager.Int(0))


def _pddl_name(item: Any) -> str:
    return f"?{item.name}" if isinstance(item, Variable) else str(item.name)
