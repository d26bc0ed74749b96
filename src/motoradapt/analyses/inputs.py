"""The files behind what a user gave an analysis, so that its output does not replace them."""

import os
from pathlib import Path

from motoradapt.base.converters import Given
from motoradapt.base.files import user_path
from motoradapt.data.reading.data import Data
from motoradapt.models.lookup import names_code
from motoradapt.reporting.analysis import Analysed


def files_behind(*given: Given) -> list[Path]:
    """Of data, results, paradigms, schedules and models, or lists of them. What is built in or in memory has none."""
    return [path for each in given for path in _files_of(each)]


def _files_of(given: Given) -> list[Path]:
    match given:
        case list() | tuple():
            return files_behind(*given)
        case Data():
            return [source.path for source in given.sources]
        case Analysed():
            return list(given.inputs)
        case str() | os.PathLike():
            path = user_path(given.rpartition(":")[0] if isinstance(given, str) and names_code(given) else given)
            # A folder may bear the name of a built-in model or paradigm.
            return [path.resolve()] if os.path.isfile(path) else []  # noqa: PTH113 (blocks may be too long a name)
    return []
