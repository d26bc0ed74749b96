"""motoradapt paradigms"""

from motoradapt.cli.terminal import say, wrapped
from motoradapt.data.paradigms import PARADIGMS, load_paradigm, to_toml


def run(name: str | None = None, paradigm: str | None = None) -> int:
    if name := name or paradigm:
        say(to_toml(load_paradigm(name)).rstrip())
        return 0
    width = max(map(len, PARADIGMS))
    for each in PARADIGMS.values():
        say(wrapped(each.description, each.name.ljust(width + 2)))
    say("\n'motoradapt paradigms NAME' prints one as TOML, to save and edit.")
    return 0
