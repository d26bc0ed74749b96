"""The kinds of noise that a model can be given."""

from dataclasses import replace

from motoradapt.base.errors import InputError
from motoradapt.models.declaration import Model
from motoradapt.models.observation import Correlated
from motoradapt.models.student import Student


def with_noise(model: Model, noise: str | None) -> Model:
    if model.simulation:
        if noise not in (None, "correlated"):
            raise InputError(f"{model.name} has no filter, so its noise can only be 'correlated'. Leave out --noise.")
        return model
    if noise == "correlated":
        return replace(model, observation=Correlated(model.observation.offset, model.observation.gain))
    return replace(model, observation=Student(**vars(model.observation))) if noise == "student" else model
