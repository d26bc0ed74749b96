"""The parser of the command line, and its help."""

import argparse
import re
from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any, NoReturn

from motoradapt.base.errors import InputError
from motoradapt.cli.commands import COMMANDS, Arguments, Command
from motoradapt.cli.terminal import wrapped
from motoradapt.version import __version__


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self._negative_number_matcher = re.compile(r"-\.?\d")  # as from Python 3.13: -15Ns/m is a value

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}. See '{self.prog} --help'.")


class _Once(argparse.Action):
    """By itself, argparse keeps the last of two values and drops the first without a word."""

    def __call__(self, parser: object, given: argparse.Namespace, value: object, flag: str | None = None) -> None:
        earlier = getattr(given, self.dest)
        if earlier not in (None, self.default, value):
            raise InputError(f"{flag} is given twice, as {earlier} and as {value}. Keep one.")
        setattr(given, self.dest, value)


class _ShortHelp(argparse.Action):
    """Prints the examples and the common options of the command in `const`, and only names the other options."""

    def __call__(self, parser: argparse.ArgumentParser, *given: object, **flag: object) -> None:
        command: Command = self.const
        groups = _groups(command)
        examples = [f"  {purpose}:\n    {parser.prog} {line}" for purpose, line in command.examples.items()]
        opening = "\n".join([wrapped(command.summary), "", "examples:", *examples])
        short = _Parser(
            usage=parser.usage,
            description=opening,
            add_help=False,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        every = {name: settings for group in groups.values() for name, settings in group.items()}
        common = short.add_argument_group("what most people need")
        for name in command.common:
            common.add_argument(name, **every[name])
        print(f"{short.format_help()}\nother options, which '{parser.prog} --help-all' describes:")
        for title, group in groups.items():
            others = [name for name in group if name.startswith("-") and name not in command.common]
            print(wrapped(" ".join(others), f"  {title}:".ljust(14)))
        parser.exit()


def _groups(command: Command) -> dict[str, Arguments]:
    """What argparse is told of each argument, by title."""
    groups = {"general": {name: {"action": _Once, **settings} for name, settings in command.arguments.items()}}
    for title, flags in command.flags.items():
        groups[title] = {}
        for flag, declared in flags.items():
            switch = {"action": "store_true", "default": None}
            valued = {"action": "append" if declared.repeats else _Once, "metavar": declared.form}
            groups[title][flag] = {"help": declared.help.replace("%", "%%"), **(valued if declared.form else switch)}
    return groups


def parse(words: Sequence[str]) -> dict[str, Any]:
    """The command and its arguments. By itself, argparse only lists the words that are left over."""
    given, left_over = build_parser().parse_known_args(words)
    if left_over:
        raise InputError(f"{_why_left_over(left_over[0], given.command)} See 'motoradapt {given.command} --help'.")
    if given.command == "simulate" and given.paradigm is None:
        raise InputError(f"Name the experiment with --paradigm or --blocks. See 'motoradapt {given.command} --help'.")
    return vars(given)


def _why_left_over(word: str, command: str) -> str:
    if not re.match(r"-+[^\W\d]", word):
        return (
            f"'{word}' belongs to no option. Name all files together, repeat an option for each of its values, "
            "and put double quotes around a value that has spaces."
        )
    flag = word.partition("=")[0]
    flags = [name for group in _groups(COMMANDS[command]).values() for name in group if name.startswith("-")]
    if flag in flags:
        return f"{flag} must come after '{command}'."
    close = get_close_matches(flag, flags, n=1, cutoff=0.75)
    return f"'{command}' has no option {flag}." + (f" Did you mean {close[0]}?" if close else "")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="motoradapt",
        description="Fit state-space models of motor adaptation.",
        epilog="Start with 'motoradapt app' or 'motoradapt demo'. 'motoradapt COMMAND --help' describes a command.",
    )
    parser.add_argument("--version", action="version", version=f"motoradapt {__version__}")
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND", required=True, prog="motoradapt")
    for name, command in COMMANDS.items():
        subparser = subparsers.add_parser(
            name,
            help=command.summary,
            description=command.summary,
            usage=f"motoradapt {name} {command.usage}",
            allow_abbrev=False,
            add_help=not command.common,
        )
        if command.common:
            short: dict[str, Any] = {"action": _ShortHelp, "const": command, "nargs": 0, "default": argparse.SUPPRESS}
            subparser.add_argument("-h", "--help", help="Show examples and the common options.", **short)
            subparser.add_argument("--help-all", action="help", help="Describe every option.")
        for title, arguments in _groups(command).items():
            group = subparser.add_argument_group(title)
            for flag, settings in arguments.items():
                group.add_argument(flag, **settings)
    return parser
