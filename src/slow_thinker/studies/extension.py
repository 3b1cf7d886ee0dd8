"""Adding a file's new cases, arms and repeats to a stored study.

The study keeps every finished run, and gains the runs that the file asks for. Cases and arms are recognised
by their content, and keep the names that their runs are stored under.
"""

from collections import defaultdict
from collections.abc import Collection
from itertools import count

from slow_thinker.assessment.evaluators.scoring import evaluator_id
from slow_thinker.models.config import Config
from slow_thinker.models.errors import InputError
from slow_thinker.models.evaluators import PairwiseEvaluator
from slow_thinker.models.study import (
    EQUAL_COST,
    MAX_STUDY_RUNS,
    StudyCase,
    StudyDesign,
    StudyRecord,
    StudyRequest,
    settings_id,
)
from slow_thinker.reports.formatting import counted
from slow_thinker.store.database import Store
from slow_thinker.store.studies import FinishedRuns, finished_runs


def check_size(runs: int, name: str) -> None:
    if runs > MAX_STUDY_RUNS:
        raise InputError(
            f"The study “{name}” has {runs:,} runs, and the limit is {MAX_STUDY_RUNS:,}."
            " Use fewer cases, arms or repeats."
        )


def extended(store: Store, study: StudyRecord, request: StudyRequest) -> StudyRequest:
    """The file's request, as a request to go on with this study."""
    finished = finished_runs(store, study.id)
    merge = _Merge(study.design, request.design, finished)
    design, rescored = merge.design(), merge.rescored_run_ids()
    check_size(design.run_count, design.name)
    if design.id != study.design.id:
        design = design.model_copy(update={"extensions": design.extensions + 1})
    kept = sum(map(len, finished.values()))
    notes = [
        f"Extending study {study.id[:8]}: {counted(design.run_count - kept, 'run')} to do, and {kept:,} kept.",
        *merge.notes(),
    ]
    if rescored:
        notes.append(
            f"The evaluators have changed, so the plans of {counted(len(rescored), 'run')} are scored."
        )
    update = {"id": study.id, "design": design, "extends": study.design.id, "rescored_run_ids": rescored}
    return request.model_copy(update=update | {"notes": [*request.notes, *notes]})


def offer_to_extend(store: Store, study: StudyRecord, design: StudyDesign) -> str | None:
    """What to tell a user who is about to pay for runs that this study has."""
    try:
        reused = len(_Merge(study.design, design, finished_runs(store, study.id)).reused())
    except InputError:
        return None
    if not reused:
        return None
    return (
        f"Study {study.id[:8]} already has {reused:,} of these {counted(design.run_count, 'run')}, and this"
        " new study pays for them again. To pay only for what is new, stop now and add --extend."
    )


class _Merge:
    def __init__(self, stored: StudyDesign, file: StudyDesign, finished: FinishedRuns) -> None:
        self._stored, self._file, self._finished = stored, file, finished
        self._configs = stored.configs | file.configs
        self._protocols = {key: _protocol_id(config) for key, config in self._configs.items()}
        self._old_cases = {case.name: case for case in stored.cases}
        self._cases = _case_names(stored, file)  # From the file's names to the study's.
        self._arms = self._arm_names()
        self._check_equal_cost()

    def design(self) -> StudyDesign:
        stored, file = self._stored, self._file
        arms = list(dict.fromkeys([*stored.arms, *self._arms.values()]))
        repeats = max(stored.repeats, file.repeats)
        # An arm needs settings for every case, even for one that it never runs.
        usual = stored.cases[0].config_ids | self._config_ids(file.cases[0])
        asked = {self._cases[case.name]: case for case in file.cases}
        cases = []
        for name, case in (self._old_cases | asked).items():
            own = self._config_ids(case) if name in asked else {}
            earlier = self._old_cases[name].config_ids if name in self._old_cases else {}
            only = {}
            for arm in arms:
                has = {*self._finished.get((name, arm), ()), *range(1, file.repeats + 1 if arm in own else 1)}
                if len(has) < repeats:
                    only[arm] = sorted(has)
            update = {"name": name, "config_ids": usual | earlier | own, "only_repeats": only}
            cases.append(case.model_copy(update=update))
        used = {key for case in cases for key in case.config_ids.values()}
        return stored.model_copy(
            update={
                "cases": cases,
                "arms": arms,
                "configs": {key: config for key, config in self._configs.items() if key in used},
                "baseline": self._arms[file.baseline],
                "repeats": repeats,
                "share_first_drafts": file.share_first_drafts,
                "equal_cost_to": self._arms[file.equal_cost_to]
                if file.equal_cost_to
                else stored.equal_cost_to,
                "pairwise": [self._renamed(judge) for judge in file.pairwise],
                "split_by": file.split_by,
                "file_design_id": file.id,
                "dropped_configs": sorted(used - file.configs.keys()),
            }
        )

    def reused(self) -> list[str]:
        """The ids of the finished runs that the file asks for."""
        return [
            run_id
            for case in self._file.cases
            for arm in self._arms.values()
            for repeat, run_id in self._finished.get((self._cases[case.name], arm), {}).items()
            if repeat <= self._file.repeats
        ]

    def rescored_run_ids(self) -> list[str]:
        graders = {key: set(map(evaluator_id, config.evaluators)) for key, config in self._configs.items()}
        return [
            run_id
            for case in self._file.cases
            if (old := self._old_cases.get(self._cases[case.name]))
            for arm, key in self._config_ids(case).items()
            if arm in old.config_ids and graders[key] - graders[old.config_ids[arm]]
            for run_id in self._finished.get((old.name, arm), {}).values()
        ]

    def notes(self) -> list[str]:
        notes = [
            f"The arm “{given}” has the settings of the study's “{name}”, and goes by that name."
            if name in self._stored.arms
            else f"The arm “{given}” has changed, so it is a new arm, “{name}”."
            for given, name in self._arms.items()
            if given != name
        ]
        if others := len(self._old_cases.keys() - self._cases.values()):
            notes.append(f"The results also keep {counted(others, 'earlier case')} not among these.")
        return notes

    def _config_ids(self, case: StudyCase) -> dict[str, str]:
        return {self._arms[arm]: key for arm, key in case.config_ids.items()}

    def _arm_names(self) -> dict[str, str]:
        stored, arms = self._stored.arms, self._file.arms
        names = {arm: arm for arm in arms if arm in stored and self._is_same_arm(arm, arm)}
        for arm in (each for each in arms if each not in names):
            free = (each for each in stored if each not in {*names.values(), EQUAL_COST})
            twin = next((each for each in free if self._is_same_arm(arm, each)), None)
            names[arm] = twin or (_numbered(arm, {*stored, *arms, *names.values()}) if arm in stored else arm)
        return {arm: names[arm] for arm in arms}

    def _is_same_arm(self, arm: str, old_arm: str) -> bool:
        """A case can have settings of its own, so the cases that both arms have are compared, if any."""
        old = {
            case.name: self._protocols[case.config_ids[old_arm]]
            for case in self._stored.cases
            if self._stored.repeats_of(case, old_arm)
        }
        new = {self._cases[case.name]: self._protocols[case.config_ids[arm]] for case in self._file.cases}
        if shared := old.keys() & new.keys():
            return all(old[name] == new[name] for name in shared)
        return not set(old.values()).isdisjoint(new.values())

    def _check_equal_cost(self) -> None:
        """This baseline is recognised by its arm name, so a study can have only one."""
        stored, file = self._stored, self._file
        if EQUAL_COST not in stored.arms or EQUAL_COST not in file.arms:
            return
        matched = file.equal_cost_to and self._arms[file.equal_cost_to]
        if matched != stored.equal_cost_to or (matched and self._arms[EQUAL_COST] != EQUAL_COST):
            raise InputError(
                f"The baseline `{EQUAL_COST}`, or the arm that it matches, has changed, and a study can have"
                " only one. Take it out of `baselines` to extend the study, or use --new instead of --extend."
            )

    def _renamed(self, judge: PairwiseEvaluator) -> PairwiseEvaluator:
        against = judge.against and self._arms[judge.against]
        return judge.model_copy(
            update={"against": against, "arms": judge.arms and [self._arms[arm] for arm in judge.arms]}
        )


def _protocol_id(config: Config) -> str:
    """A hash of the settings that affect the plans. It ignores the analyst and all evaluators but the checker."""
    checkers = [checker] if (checker := config.checking_evaluator) else []
    return settings_id(config.model_copy(update={"evaluators": checkers, "analyst": None}))


def _case_names(stored: StudyDesign, file: StudyDesign) -> dict[str, str]:
    """A case that was edited is refused: its two versions would count as two independent cases."""
    old = {case.name: case.prompt.id for case in stored.cases}
    new = {case.name: case.prompt.id for case in file.cases}
    names = {name: name for name, prompt_id in new.items() if old.get(name) == prompt_id}
    free: dict[str, list[str]] = defaultdict(list)
    for name in (each for each in reversed(old) if each not in names):
        free[old[name]].append(name)
    names |= {name: free[key].pop() for name, key in new.items() if name not in names and free[key]}
    matched, taken = set(names.values()), {*old, *new}
    left = {case.name: case.prompt.without_reference.id for case in stored.cases if case.name not in matched}
    tasks = set(left.values())
    for case in (each for each in file.cases if each.name not in names):
        if (case.name in left and not case.is_numbered) or case.prompt.without_reference.id in tasks:
            raise InputError(
                f"The case “{case.name}” has changed since the study ran it, so its stored runs don't fit it."
                " Undo the change, leave the case out, or use --new instead of --extend."
            )
        names[case.name] = _numbered(case.name, taken) if case.name in old else case.name
        taken.add(names[case.name])
    return names


def _numbered(name: str, taken: Collection[str]) -> str:
    return next(each for number in count(2) if (each := f"{name} ({number})") not in taken)
