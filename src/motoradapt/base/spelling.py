"""Options as their caller writes them: `--holdout 0.25` in a shell, and `holdout=0.25` in Python.

Messages are written for the shell, and respelled when they are shown anywhere else.
"""

import re
import shlex
from contextvars import ContextVar

IN_SHELL = ContextVar("in_shell", default=False)
FORMS = {"model": "NAME", "paradigm": "NAME", "overwrite": ""}
"""How each option's value is written, or an empty text for a switch. Every declared option enters itself."""

_OPTION = re.compile(r"""(?<![\w'"-])--([a-z][a-z-]*)(?: ('[^']*'|"[^"]*"|(?!--)[^\s(]\S*?(?=[.,;:)]*(?:\s|$))))?""")
_PROSE = re.compile(
    r"and|or|to|if|in|on|of|is|as|at|for|with|so|can(not)?|must|may|has|was|would|does|only|already|too|there|"
    r"its|one|from|without|before|should|contradict|lists|selects|"
    r"instead|fit|(tak|need|nam|giv|keep|scor|chang|belong|compar|allow|ask|leav|say|read|mark|make|match|set)e?s"
)
"""The words that follow an option in a sentence. Any other is its value."""


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def quoted(value: str) -> str:
    """A value as cmd.exe, PowerShell and POSIX shells all take it. cmd.exe knows no single quotes."""
    if re.fullmatch(r"[\w=.:/+-]+", value):
        return value
    # No quotes protect these in all three, so the choice falls to the two that agree.
    if re.search(r'["$`]|!(?!=)|\\(?:\\|$)', value):
        return shlex.quote(value)
    return f'"{value}"'


def for_caller(message: str) -> str:
    return message if IN_SHELL.get() else _OPTION.sub(_as_keyword, message)


def _as_keyword(found: re.Match[str]) -> str:
    name, value = found[1].replace("-", "_"), found[2]
    if name not in FORMS:
        return found[0]
    following = f" {value}" if value else ""
    if not FORMS[name]:
        return f"{name}=True{following}"
    if not value or _PROSE.fullmatch(value):
        return f"{name}={following}"
    is_number = re.fullmatch(r"-?\d+(\.\d+)?", value)
    return f"{name}={value}" if is_number or value[0] in "'\"" else f'{name}="{value}"'
