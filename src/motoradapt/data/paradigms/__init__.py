"""Experiments as a list of blocks, in Python, in words or in TOML."""

from motoradapt.data.paradigms.block import Block
from motoradapt.data.paradigms.builtin import PARADIGMS
from motoradapt.data.paradigms.files import ParadigmChoice, load_paradigm, to_toml
from motoradapt.data.paradigms.paradigm import Paradigm

__all__ = ["PARADIGMS", "Block", "Paradigm", "ParadigmChoice", "load_paradigm", "to_toml"]
