"""The draws as an xarray tree with ArviZ's groups, which is also what `posterior.nc` holds."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from motoradapt.base.arrays import Floats
from motoradapt.base.errors import InputError
from motoradapt.base.seeds import random_for
from motoradapt.inference.fitting.estimates import Fit
from motoradapt.inference.sampling.chains import Chains
from motoradapt.inference.sampling.extra import check_installed, library
from motoradapt.inference.sampling.hierarchy import Hierarchy
from motoradapt.inference.sampling.quantities import Quantities, Quantity
from motoradapt.version import __version__

PRIOR_DRAWS = 500
Tree = Any
"""An `xarray.DataTree`."""
_DRAWN = ("chain", "draw")


def tree_of(
    hierarchy: Hierarchy, fit: Fit, chains: Chains, reported: Mapping[str, Sequence[Quantity]], seed: int
) -> Tree:
    """`reported` has the `levels`, `contrasts` and `correlations` of the chains."""
    xarray, random = library("xarray"), random_for(seed, "prior")
    people = np.concatenate([cohort.people for cohort in hierarchy.cohorts])
    membership = np.concatenate([own[..., 0] for own in chains.people], axis=2)
    # Those who more probably come from the broad distribution keep their own fits, as under --pool.
    members = np.array([i for i in np.argsort(people) if membership[..., i].mean() >= 0.5], dtype=int)

    def dataset(quantities: Mapping[str, Sequence[Quantity]], u: Sequence[Floats]) -> Any:
        variables = _population(hierarchy, quantities, u[0].shape[:2])
        variables["individual"] = (*_DRAWN, "participant", "parameter"), _individuals(hierarchy, u)[:, :, members]
        labels = {
            "parameter": [*map(str, hierarchy.design.keys)],
            "participant": [fit.study.participants[person] for person in people[members]],
            "group": list(hierarchy.design.groups),
            "contrast": [f"{q.parameter}: {q.contrast} ({q.term})" for q in quantities.get("contrasts", ())],
            "pair": [f"{q.parameter}, {q.contrast}" for q in quantities.get("correlations", ())],
        } | dict(zip(_DRAWN, map(np.arange, u[0].shape), strict=False))
        used = {name for dimensions, _ in variables.values() for name in dimensions}
        return xarray.Dataset(variables, {name: own for name, own in labels.items() if name in used})

    posterior = dataset(reported, [own[..., 1:] for own in chains.people])
    posterior["in_population"] = (*_DRAWN, "participant"), membership[..., members]
    shared, u = hierarchy.from_prior(PRIOR_DRAWS, random), []
    for cohort in hierarchy.cohorts:
        centres, columns = hierarchy.people_at(shared, cohort).mean, hierarchy.design.columns(cohort)
        root = hierarchy.root_at(shared, hierarchy.design.group_of(cohort))[:, columns]
        u.append((centres + random.normal(size=(*centres.shape[:2], root.shape[-1])) @ root.mT)[None])
    of_prior = Quantities(hierarchy, fit, shared)
    statistics = {name: (_DRAWN, own) for name, own in chains.statistics.items()}
    groups = {
        "posterior": posterior,
        "sample_stats": xarray.Dataset(statistics, {name: posterior[name] for name in _DRAWN}),
        "prior": dataset({"levels": [*of_prior.levels()], "correlations": [*of_prior.correlations()]}, u),
    }
    posterior.attrs = {"model": fit.label, "motoradapt": __version__, "nutpie": version("nutpie")}
    posterior.attrs |= {"data": "simulated"} if fit.study.data.simulated else {}
    return xarray.DataTree.from_dict(groups)


def write_tree(path: Path, tree: Tree) -> None:
    tree.to_netcdf(path, engine="h5netcdf")


def read_tree(path: Path) -> Tree:
    """All of it, so that the file is not held open."""
    check_installed()
    try:
        with library("xarray").open_datatree(path, engine="h5netcdf") as tree:
            return tree.load()
    except OSError:
        raise InputError(f"{path} is damaged. Repeat the analysis with 'motoradapt run'.") from None


def _population(
    hierarchy: Hierarchy, quantities: Mapping[str, Sequence[Quantity]], shape: tuple[int, ...]
) -> dict[str, tuple[tuple[str, ...], Floats]]:
    design, lacking = hierarchy.design, np.full(shape, np.nan)
    levels = {(q.parameter, q.term): q.draws.reshape(shape) for q in quantities["levels"]}

    def of_term(term: str) -> Floats:
        return np.stack([levels.get((str(key), term), lacking) for key in design.keys], axis=-1)

    found: dict[str, tuple[tuple[str, ...], Floats]] = {}
    for term in ("mean", "sd"):
        found[f"population_{term}"] = (*_DRAWN, "parameter"), of_term(term)
        if any(q.term.startswith(f"{term}[") for q in quantities["levels"]):
            each = [of_term(f"{term}[{group}]") for group in design.groups]
            found[f"group_{term}"] = (*_DRAWN, "parameter", "group"), np.stack(each, axis=-1)
    for kind, name, dimension in (("contrasts", "effect", "contrast"), ("correlations", "correlation", "pair")):
        if own := quantities.get(kind):
            found[name] = (*_DRAWN, dimension), np.stack([q.draws.reshape(shape) for q in own], axis=-1)
    return found


def _individuals(hierarchy: Hierarchy, u: Sequence[Floats]) -> Floats:
    """Everyone's parameters, from each cohort's `u[chain, draw, person, k]`."""
    found = []
    for cohort, own in zip(hierarchy.cohorts, u, strict=True):
        values = np.full((*own.shape[:3], len(hierarchy.design.keys)), np.nan, dtype=np.float32)
        for chain, draws in zip(values, own, strict=True):
            chain[..., hierarchy.design.columns(cohort)] = cohort.scale.natural(draws.mT.astype(float)).mT
        found.append(values)
    return np.concatenate(found, axis=2)
