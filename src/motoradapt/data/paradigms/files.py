"""Paradigms by name or in words, and to and from TOML."""

import os
from dataclasses import fields
from typing import Any

import tomli_w

from motoradapt.base.errors import InputError, unknown
from motoradapt.base.files import user_path
from motoradapt.base.toml_files import read_toml
from motoradapt.data.paradigms.block import Block
from motoradapt.data.paradigms.builtin import PARADIGMS
from motoradapt.data.paradigms.paradigm import Paradigm, block_name
from motoradapt.data.paradigms.words import is_line, read_paradigm

FORMAT = 1
_MOST_BYTES = 2_000_000
_HEADER = ("name", "description", "source", "record")
ParadigmChoice = str | os.PathLike[str] | Paradigm


def load_paradigm(paradigm: ParadigmChoice) -> Paradigm:
    """A built-in paradigm by name, or your own as a line of blocks or from a TOML file.

    Parameters
    ----------
    paradigm : str, path or Paradigm

    Returns
    -------
    Paradigm

    Examples
    --------
    >>> len(ma.load_paradigm("rebound").schedule())
    288
    >>> len(ma.load_paradigm("40 at 0, 100 at 30, break, 20 dark").schedule())
    160
    """
    if isinstance(paradigm, Paradigm):
        return paradigm
    if not isinstance(paradigm, str | os.PathLike):
        raise InputError(
            f"A paradigm is a name, blocks, a file or a motoradapt.Paradigm, not {type(paradigm).__name__}."
        )
    if isinstance(paradigm, str) and paradigm in PARADIGMS:
        return PARADIGMS[paradigm]
    if is_line(paradigm):
        return read_paradigm(str(paradigm))
    path = user_path(paradigm)
    if not path.is_file():
        if path.suffix or len(path.parts) > 1:
            raise InputError(f"There is no paradigm file {path}. Check its name and folder.")
        raise unknown("paradigm", paradigm, PARADIGMS)
    try:
        return _from_fields(read_toml(path, FORMAT, _MOST_BYTES)[1], path.stem)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _from_fields(given: dict[str, Any], file_name: str) -> Paradigm:
    for name in given:
        if name in Block.__dataclass_fields__:
            raise InputError(f"'{name}' is a field of a block. Put it under a line that says [[block]].")
        if name not in (*_HEADER, "block"):
            raise unknown("field", name, ["format", *_HEADER, "block"], "at the top of a paradigm")
    blocks = given.pop("block", None)
    if not (isinstance(blocks, list) and all(isinstance(block, dict) for block in blocks)):
        raise InputError("It has no list of blocks. Begin each block with the line [[block]], in double brackets.")
    return Paradigm(**({"name": file_name} | given), blocks=[_block(i, block) for i, block in enumerate(blocks)])


def _block(index: int, given: dict[str, Any]) -> Block:
    try:
        for name in given:
            if name not in Block.__dataclass_fields__:
                raise unknown("field", name, Block.__dataclass_fields__)
        if "trials" not in given:
            raise InputError("'trials' is missing. Give the number of trials or, with 'until', the most that may run.")
        return Block(**given)
    except InputError as error:
        raise InputError(f"{block_name(index, given.get('phase'))}: {error}") from None


def to_toml(paradigm: Paradigm) -> str:
    """The text of a file that `load_paradigm` reads back as this paradigm."""

    def given(item: Paradigm | Block) -> dict[str, Any]:
        values = ((f.name, getattr(item, f.name), f.default) for f in fields(item) if f.name != "blocks")
        return {name: value for name, value, default in values if value != default and value != {}}

    def lines(values: dict[str, Any]) -> str:
        return "".join(f"{name} = {_inline(value)}\n" for name, value in values.items())

    blocks = (
        lines({"phase": block.phase} | given(block) if block.phase else given(block)) for block in paradigm.blocks
    )
    return "\n[[block]]\n".join([lines({"format": FORMAT} | given(paradigm)), *blocks])


def _inline(value: object) -> str:
    """On one line, as a person would type it."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_inline, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_inline(name)} = {_inline(item)}" for name, item in value.items()) + "}"
    return tomli_w.dumps({"v": value.item() if hasattr(value, "item") else value}).removeprefix("v = ").strip()
