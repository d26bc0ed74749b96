"""The references for the command and for Python, as Markdown made from the code."""

import json

import motoradapt
from motoradapt import theory
from motoradapt.cli.commands import COMMANDS, Command

_MEMBERS = {
    "Result": ["fits", "trials", "comparison", "summary", "notes", "plot", "predict", "simulate", "save"],
    "Explorer": ["save"],
    "Paradigm": ["schedule"],
}
"""What users may rely on, beside what a class's own docstring names."""
_BUILT_BY_USERS = {"Block", "Constraint", "Model", "Nested", "Paradigm", "Parameter", "State"}


def commands() -> str:
    """Options that several commands share are described under the first of them."""
    lines = ["| Command | What it does |", "|---|---|"]
    lines += [f"| [`{name}`](#{name}) | {command.summary} |" for name, command in COMMANDS.items()]
    described: dict[object, str] = {}
    for name, command in COMMANDS.items():
        lines += ["", f"## {name}", "", command.summary, "", f"```sh\nmotoradapt {name} {command.usage}\n```", ""]
        lines += [f"{aim}:\n\n```sh\nmotoradapt {name} {line}\n```\n" for aim, line in command.examples.items()]
        lines += [_entry(flag, each.get("metavar", ""), each["help"]) for flag, each in command.arguments.items()]
        lines += _options(name, command, described)
    return "\n".join(lines)


def _options(name: str, command: Command, described: dict[object, str]) -> list[str]:
    lines, shared = [], []
    for title, flags in command.flags.items():
        key = tuple(flags.items())
        if key in described:
            shared.append(f"[{title}](#{described[key]})")
            continue
        described[key] = f"{name}-{title.replace(' ', '-')}"
        lines += [f"### Options for {title} {{#{described[key]}}}", ""]
        lines += [_entry(flag, declared.form, declared.help) for flag, declared in flags.items()]
    return [f"It also takes the options for {' and for '.join(shared)}.\n", *lines] if shared else lines


def _entry(name: str, form: str, meaning: str) -> str:
    term = f"{name} {form}".strip() if name.startswith("-") else form
    return f"`{term}`\n: {meaning.replace('*', '&ast;').replace('<', '&lt;')}\n"


def python() -> str:
    """An entry for mkdocstrings for each public name: the functions, then the classes, then the closed forms."""
    public = {name: getattr(motoradapt, name) for name in motoradapt.__all__}
    sections = {
        "Functions": [each for name, each in public.items() if name.islower()],
        "Classes": [each for name, each in public.items() if not name.islower()],
        "motoradapt.theory": [getattr(theory, name) for name in theory.__all__ if name not in public],
    }
    return "\n\n".join(f"## {title}\n\n" + "\n\n".join(map(_directive, members)) for title, members in sections.items())


def _directive(public: object) -> str:
    name = public.__name__
    members = _MEMBERS.get(name, False)
    options = {"members": members, "inherited_members": members, "merge_init_into_class": name in _BUILT_BY_USERS}
    return f"::: {public.__module__}.{name}\n    options: {json.dumps(options)}"
