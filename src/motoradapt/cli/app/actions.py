"""What each button and field does to the choices. A function may return the page to go to, or a message."""

import io
import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from werkzeug.datastructures import MultiDict

from motoradapt import api
from motoradapt.analyses.fit.demo import demo_groups
from motoradapt.analyses.fit.recipe import read_recipe
from motoradapt.base.errors import InputError, listed
from motoradapt.base.folder import checksum
from motoradapt.cli.app.choices import SETS, Choices, as_words, offered
from motoradapt.cli.app.folder import as_uploaded
from motoradapt.cli.app.session import Session
from motoradapt.data.reading.expressions import equality
from motoradapt.data.reading.options import ReadOptions
from motoradapt.inference.fitting.variants import method_of
from motoradapt.models.lookup import names_code, stands_for

Form = MultiDict[str, str]
BLOCK_KINDS = {"at": "perturbed by", "ramping to": "ramping to", "clamped at": "clamped at", "dark": "no feedback"}
EXAMPLE = "simulated-example.csv"


@dataclass(frozen=True)
class Outcome:
    choices: Choices
    page: str = ""
    message: str = ""


ACTIONS: dict[str, Callable[[Session, Choices, Form], Outcome]] = {}


def action(function: Callable[[Session, Choices, Form], Outcome]) -> Callable[[Session, Choices, Form], Outcome]:
    ACTIONS[function.__name__] = function
    return function


def _adding(choices: Choices, which: str, name: str, values: list[str], without: Callable[[str], bool]) -> Choices:
    kept = [each for each in choices.options[which].get(name, []) if not without(each)]
    return choices.setting(which, {name: [*dict.fromkeys([*kept, *values])] or None})


@action
def option(session: Session, choices: Choices, form: Form) -> Outcome:
    which, name = form["set"], form["name"]
    if which not in SETS or not (declared := offered(which).get(name)):
        raise InputError(f"The app has no option '{name}'.")
    values = [line.strip() for given in form.getlist("value") for line in given.splitlines() if line.strip()]
    if name == "kind":  # what was chosen for one figure may not suit the next
        kept = {"width", "font", "font_size"}
        choices = choices.setting(which, {each: None for each in choices.options[which] if each not in kept})
    return Outcome(choices.setting(which, {name: (values if declared.form else []) if values else None}))


@action
def use(session: Session, choices: Choices, form: Form) -> Outcome:
    """Files as `trials`, as a table to `join`, or not at all. A newer copy takes the place of the one in use."""
    names, purpose = form.getlist("file"), form["as"]
    own, in_use = {*map(as_uploaded, names)}, [*choices.files, *choices.options["read"].get("join", [])]
    gone = [name for name in in_use if name in names or (purpose and as_uploaded(name) in own)]
    files = [name for name in choices.files if name not in gone] + names * (purpose == "trials")
    if purpose == "join" and not files:  # a workbook may hold both
        files = names
    choices = _adding(replace(choices, files=files), "read", "join", names * (purpose == "join"), gone.__contains__)
    older = [name for name in gone if name not in names]
    return Outcome(choices, message=f"The new copy is used in place of {listed(older, 3)}." if older else "")


@action
def afresh(session: Session, choices: Choices, form: Form) -> Outcome:
    return Outcome(
        Choices(), "data", "The choices were cleared. Your files are as they were, and Undo brings the choices back."
    )


@action
def example(session: Session, choices: Choices, form: Form) -> Outcome:
    content = demo_groups().to_csv(index=False, float_format="%.4g", lineterminator="\n").encode()
    return Outcome(Choices([session.folder.add(EXAMPLE, io.BytesIO(content))]))


@action
def answer(session: Session, choices: Choices, form: Form) -> Outcome:
    if not (job := session.work.find(form["job"])) or not job.refusal:
        raise InputError("That question is no longer open.")
    chosen = job.refusal.questions[int(form["question"])].answers[int(form["answer"])]
    if chosen.blank and not form.get("word", "").strip():
        raise InputError("Fill in the box beside that answer first.")
    options = (chosen.filled(form["word"].strip()) if chosen.blank else chosen).options
    for which in ("read", "fit"):
        choices = choices.setting(which, as_words(which, options))
    return Outcome(choices)


@action
def role(session: Session, choices: Choices, form: Form) -> Outcome:
    column, old, new = form["column"], form["was"], form["role"]
    given = ReadOptions(column=choices.options["read"].get("column", [])).column
    roles = given | {role: "" for role, name in given.items() if name == column} | ({old: ""} if old else {})
    return Outcome(choices.setting("read", as_words("read", {"column": roles | ({new: column} if new else {})})))


@action
def blocks(session: Session, choices: Choices, form: Form) -> Outcome:
    parts = []
    for name, count, kind, size in zip(*map(form.getlist, ("label", "trials", "kind", "size")), strict=True):
        if kind == "break":
            parts.append("break")
        elif count.strip():
            if set(name) & set(",;:="):
                raise InputError(
                    f"A block's name cannot hold a comma, semicolon, colon or equals sign, as '{name}' does."
                )
            # The line's commas divide blocks, so none may come from a number.
            if "," in count + size or not (size.strip() or kind == "dark"):
                raise InputError(f"The block of {count} trials needs a size, such as 0, 30 or -7.5, with no comma.")
            parts.append(f"{name.strip()}: " * bool(name.strip()) + f"{count} {kind} {size * (kind != 'dark')}".strip())
    return Outcome(choices.setting("read", {"blocks": [", ".join(parts)] if parts else None}))


@action
def drop(session: Session, choices: Choices, form: Form) -> Outcome:
    return Outcome(
        _adding(choices, "read", "drop_when", [equality(form["column"], form["value"].strip())], lambda _: False)
    )


@action
def leave_out(session: Session, choices: Choices, form: Form) -> Outcome:
    """Without a reason, the participant is taken back."""
    who, reason = form["participant"], form.get("reason")
    if reason is not None and not reason.strip():
        raise InputError("Give a reason. It is recorded with the results, and goes into the methods.")
    given = ReadOptions(leave_out=choices.options["read"].get("leave_out", [])).leave_out
    people = given | {who: reason.strip()} if reason else {name: why for name, why in given.items() if name != who}
    return Outcome(choices.setting("read", as_words("read", {"leave_out": people})))


@action
def confirm(session: Session, choices: Choices, form: Form) -> Outcome:
    return Outcome(replace(choices, confirmed=session.design_key(choices)), "behaviour")


@action
def windows(session: Session, choices: Choices, form: Form) -> Outcome:
    """Clearing a window's trials removes it."""
    rows = [
        (name.strip(), span.strip()) for name, span in zip(form.getlist("label"), form.getlist("span"), strict=True)
    ]
    named = [f"{name or f'window_{k}'}={span}" for k, (name, span) in enumerate(rows, 1) if span]
    return Outcome(choices.setting("describe", {"window": named or None}))


@action
def models(session: Session, choices: Choices, form: Form) -> Outcome:
    others = [name for name in choices.models if name != form["model"]]
    return Outcome(replace(choices, models=others + [form["model"]] * ("value" in form)))


@action
def explains(session: Session, choices: Choices, form: Form) -> Outcome:
    return Outcome(replace(choices, explains="value" in form))


@action
def cancel(session: Session, choices: Choices, form: Form) -> Outcome:
    if job := session.work.find(form["job"]):
        job.watch.is_cancelled = True
    return Outcome(choices)


@action
def resume(session: Session, choices: Choices, form: Form) -> Outcome:
    session.work.forget(form["job"])
    return Outcome(choices)


@action
def keep(session: Session, choices: Choices, form: Form) -> Outcome:
    if not (job := session.work.find(form["job"])) or not isinstance(job.value, Path):
        raise InputError("Those results are no longer there. Wait for the report, and save again.")
    path = session.folder.new_folder(form["name"].strip())
    shutil.copytree(job.value, path, copy_function=shutil.copyfile)
    return Outcome(choices, message=f"Saved as {path}.")


@action
def reopen(session: Session, choices: Choices, form: Form) -> Outcome:
    """A results folder's choices become the present ones. Its tables are shown as they are, unless its data changed."""
    folder = session.folder.check(form["folder"])
    if outside := [path for path in folder.iterdir() if not session.folder.holds(str(path))]:
        raise InputError(f"{outside[0]} is a link that leads out of the app's folder.")
    recipe = read_recipe(folder / "analysis.toml")

    def moved(name: str) -> str:
        path = (folder / name).resolve()
        return (path.relative_to(session.folder.path) if path.is_relative_to(session.folder.path) else path).as_posix()

    def permitted(model: str) -> str:
        return (
            next((own for own in session.own_models if stands_for(own, model)), model) if names_code(model) else model
        )

    reading = recipe.read.with_files(lambda name: moved(name) if name in recipe.checksums else name)
    command, records = "describe" if recipe.describe else "fit", {"read": reading, "fit": recipe.estimation}
    found = Choices([*map(moved, recipe.inputs)], explains=bool(recipe.describe and recipe.models))
    found = replace(found, models=[*map(permitted, recipe.models)] or found.models)
    for which in SETS:
        if own := recipe.describe if which == "describe" else records.get(which):
            found = found.setting(which, as_words(which, own.record()))
    if recipe.fit.method == method_of(replace(recipe.fit, method=None)):
        found = found.setting("fit", {"method": None})  # it was only recorded, and must not block other choices
    # A folder does not record how its figures were composed, but the history may.
    for step in (step for step in session.history.steps if step.files == found.files):
        found = replace(
            found, options=found.options | {n: own for n, own in step.options.items() if n.endswith("figure") and own}
        )
    found = replace(found, confirmed=session.design_key(found))
    changed = [
        name
        for name, digest in recipe.checksums.items()
        if session.folder.stamp(moved(name)) and checksum(session.folder.path / moved(name)) != digest
    ]
    if changed:
        return Outcome(
            replace(found, confirmed=""),
            "check",
            f"{moved(changed[0])} has changed since, so the results will be made anew.",
        )
    own_models = [name for name in found.models if name in session.own_models]
    session.work.job(command, session.key(session.call(command, found)), lambda: api.load(folder, own_models))
    return Outcome(found, f"results?of={command}")
