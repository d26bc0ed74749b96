"""The draws as an xarray tree with ArviZ's groups, which is also what `posterior.nc` holds."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from motoradapt.base.arrays import Floats
from motoradapt.base.errors import InputError
from motoradapt.base.seeds import random_for
from motoradapt.inference.pooling.estimands import Estimands
from motoradapt.inference.pooling.terms import Kind
from motoradapt.inference.sampling.chains import Chains
from motoradapt.inference.sampling.extra import check_installed, library
from motoradapt.inference.sampling.hierarchy import Hierarchy
from motoradapt.inference.sampling.quantities import Quantity, reported
from motoradapt.version import __version__

PRIOR_DRAWS = 500
Tree = Any
"""An `xarray.DataTree`."""
_DRAWN = ("chain", "draw")


def tree_of(
    hierarchy: Hierarchy, estimands: Estimands, chains: Chains, of_chains: Mapping[str, Sequence[Quantity]], seed: int
) -> Tree:
    """`of_chains` is what is `reported` of the chains."""
    xarray, random, fit = library("xarray"), random_for(seed, "prior"), estimands.fit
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
            "contrast": ["{parameter}: {contrast} ({term})".format(**q.labels) for q in quantities["contrasts"]],
            "pair": ["{parameter}, {with}".format(**q.labels) for q in quantities["correlations"]],
        } | dict(zip(_DRAWN, map(np.arange, u[0].shape), strict=False))
        used = {name for dimensions, _ in variables.values() for name in dimensions}
        return xarray.Dataset(variables, {name: own for name, own in labels.items() if name in used})

    posterior = dataset(of_chains, [own[..., 1:] for own in chains.people])
    posterior["in_population"] = (*_DRAWN, "participant"), membership[..., members]
    shared, u = hierarchy.from_prior(PRIOR_DRAWS, random), []
    for cohort in hierarchy.cohorts:
        centres, columns = hierarchy.people_at(shared, cohort).mean, hierarchy.design.columns(cohort)
        root = hierarchy.root_at(shared, hierarchy.design.group_of(cohort))[:, columns]
        u.append((centres + random.normal(size=(*centres.shape[:2], root.shape[-1])) @ root.mT)[None])
    statistics = {name: (_DRAWN, own) for name, own in chains.statistics.items()}
    groups = {
        "posterior": posterior,
        "sample_stats": xarray.Dataset(statistics, {name: posterior[name] for name in _DRAWN}),
        "prior": dataset(reported(hierarchy, estimands, shared, None), u),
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
    levels = {tuple(map(q.labels.get, ("parameter", "kind", "group"))): q.draws for q in quantities["population"]}

    def of_term(kind: Kind, group: str | None) -> Floats:
        return np.stack([levels.get((str(key), kind, group), lacking).reshape(shape) for key in design.keys], axis=-1)

    found: dict[str, tuple[tuple[str, ...], Floats]] = {}
    for kind in (Kind.MEAN, Kind.SD):
        found[f"population_{kind}"] = (*_DRAWN, "parameter"), of_term(kind, None)
        if len(design.groups) > 1:
            each = [of_term(kind, group) for group in design.groups]
            found[f"group_{kind}"] = (*_DRAWN, "parameter", "group"), np.stack(each, axis=-1)
    for table, name, dimension in (("contrasts", "effect", "contrast"), ("correlations", "correlation", "pair")):
        if own := quantities[table]:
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
