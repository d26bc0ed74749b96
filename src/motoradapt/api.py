"""The public names, as in `motoradapt.fit`."""

from motoradapt.analyses.behaviour.api import describe
from motoradapt.analyses.behaviour.result import Behaviour
from motoradapt.analyses.explorer.api import Explorer, explore
from motoradapt.analyses.fit.api import compare, fit
from motoradapt.analyses.fit.result import Result
from motoradapt.analyses.loading import load
from motoradapt.analyses.planning.result import Power, Recovery, power, recover
from motoradapt.analyses.reproduction.page import reproduce
from motoradapt.analyses.running import run
from motoradapt.analyses.savings.result import savings
from motoradapt.base.errors import InputError
from motoradapt.data.measuring.figure import draw_movements
from motoradapt.data.measuring.pipeline import measure
from motoradapt.data.paradigms import Block, Paradigm, load_paradigm
from motoradapt.data.reading.data import Data
from motoradapt.data.reading.pipeline import read
from motoradapt.inference.simulation.catalogue import catalogue
from motoradapt.inference.simulation.people import simulate
from motoradapt.models.declaration import Constraint, Model, Nested, State, ordering
from motoradapt.models.lookup import get_model
from motoradapt.models.parameters import Parameter, learning_rate, retention
from motoradapt.theory import linear_system, superpose

__all__ = [
    "Behaviour",
    "Block",
    "Constraint",
    "Data",
    "Explorer",
    "InputError",
    "Model",
    "Nested",
    "Paradigm",
    "Parameter",
    "Power",
    "Recovery",
    "Result",
    "State",
    "catalogue",
    "compare",
    "describe",
    "draw_movements",
    "explore",
    "fit",
    "get_model",
    "learning_rate",
    "linear_system",
    "load",
    "load_paradigm",
    "measure",
    "ordering",
    "power",
    "read",
    "recover",
    "reproduce",
    "retention",
    "run",
    "savings",
    "simulate",
    "superpose",
]
