"""Options as a shell takes them."""

import re
import shlex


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
