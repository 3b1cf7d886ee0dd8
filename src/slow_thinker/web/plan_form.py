"""From the "New plan" form to a checked request. The browser picks a base by name, and sends files, not paths."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from shutil import copyfileobj
from tempfile import TemporaryDirectory

from starlette.datastructures import FormData, UploadFile

from slow_thinker.inputs.attachments.places import Place
from slow_thinker.inputs.config import load_config
from slow_thinker.models.base import storable
from slow_thinker.models.config import PRESETS
from slow_thinker.models.errors import InputError
from slow_thinker.models.run import RunRequest
from slow_thinker.runtime.requests import new_request


def text(form: FormData, name: str) -> str:
    return value if isinstance(value := form.get(name), str) else ""


class PlanForm:
    def __init__(self, bases: Sequence[str]) -> None:
        self._bases: dict[str, str | None] = {Path(each).stem: each for each in bases} or {"embedded": None}
        if len(self._bases) < len(bases):
            raise InputError("Two --base files have the same name, which the form shows. Rename one.")
        self.choices = {name: self._describe(name) for name in self._bases}

    def request(self, form: FormData, task: str) -> RunRequest:
        base, recipe = text(form, "base"), text(form, "recipe")
        if base not in self._bases or (recipe and recipe not in PRESETS):
            raise InputError("That panel or recipe is not offered. Reload the page, and choose again.")
        if not task.strip():
            raise InputError("The task is empty. Say what is to be planned.")
        constraints = [line for line in text(form, "constraints").splitlines() if line.strip()]
        case = {"task": task, "context": text(form, "context"), "constraints": constraints}
        with TemporaryDirectory(prefix="uploads-") as folder:
            places = _saved(
                [each for each in form.getlist("files") if isinstance(each, UploadFile)], Path(folder)
            )
            path, overrides = self._bases[base], {"protocol": recipe} if recipe else {}
            try:
                return new_request(case, path, overrides, attachments=list(places), find=places.__getitem__)
            except InputError as error:
                raise InputError(str(error).replace(f"{folder}/", "")) from None

    def _describe(self, name: str) -> str:
        models = dict.fromkeys(llm.model.rpartition("/")[2] for llm in load_config(self._bases[name]).panel)
        return f"{name}: {', '.join(models)}"


def _saved(uploads: Sequence[UploadFile], folder: Path) -> dict[str, Place]:
    named = [(storable(PureWindowsPath(each.filename).name), each) for each in uploads if each.filename]
    places = {}
    for name, count in Counter(name for name, _ in named).items():
        if count > 1 or name in ("", ".", "..") or len(name.encode()) > 255:
            raise InputError(
                f"The file name “{name[:100]}” is used twice, or can't be used. Rename the file."
            )
    for name, upload in named:
        with (folder / name).open("wb") as file:
            copyfileobj(upload.file, file)
        places[name] = Place(folder / name, name)
    return places
