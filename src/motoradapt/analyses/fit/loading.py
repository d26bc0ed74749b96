"""Bring the result of a fit back from its folder, of any format."""

from motoradapt.analyses.fit.migration import migrated
from motoradapt.analyses.fit.recipe import read_recipe
from motoradapt.analyses.fit.result import Result
from motoradapt.analyses.fit.storage import Details, record_of
from motoradapt.analyses.inputs import files_behind
from motoradapt.base.converters import several
from motoradapt.base.errors import InputError
from motoradapt.base.files import user_path
from motoradapt.base.folder import read_manifest
from motoradapt.base.options import FilePath
from motoradapt.inference.fitting.variants import ModelChoice
from motoradapt.reporting.storage import INDEX, Index, converted


def load_fit(folder: FilePath, models: ModelChoice = None) -> Result:
    path, given = user_path(folder), several(models) if models else []
    index = Index.read(path) if (path / INDEX).is_file() else None
    if (writer := index.command if index else read_manifest(path)[0]) not in (None, "fit"):
        remedy = "This needs those of 'fit'." if index else "That release stored too little to use them again."
        raise InputError(f"{path} holds the results of '{writer}'. {remedy}")
    if not (path / "analysis.toml").is_file():
        raise InputError(f"There is no {path / 'analysis.toml'}. Name a folder of results that motoradapt wrote.")
    recipe = read_recipe(path / "analysis.toml")
    if index:
        details = converted(index.details, Details, path)
        result = Result(record_of(recipe, index.tables_in(path), details, given), index.account)
    else:
        result = Result(*migrated(recipe, given))
    result.record.labelled(given)
    inputs = [path / name for name in (*recipe.inputs, *recipe.checksums)]
    return result.coming_from(path, files_behind(models, inputs))
