"""Where an analysis's data and models came from, noted before the fit so that later changes cannot alter it."""

import platform
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

from motoradapt.analyses.fit.options import FitOptions
from motoradapt.analyses.fit.stored import Analysis
from motoradapt.base.files import user_path
from motoradapt.base.folder import checksum
from motoradapt.base.tables import write_csv
from motoradapt.data.reading.data import Data, Source
from motoradapt.data.reading.options import ReadOptions
from motoradapt.models.declaration import Model
from motoradapt.models.lookup import NO_FILE, is_builtin, names_code
from motoradapt.version import __version__

_DATA_COPY = "data.csv"
_LIBRARIES = ("numpy", "scipy", "pandas", "numba", "llvmlite")


@dataclass(frozen=True)
class ModelOrigin:
    """A model's name in `analysis.toml` and, if it came from a file, that file."""

    name: str
    file: Source | None = None

    @classmethod
    def of(cls, model: str | Model) -> "ModelOrigin":
        if isinstance(model, Model):
            return cls(model.name if is_builtin(model) else NO_FILE + model.name)
        path, _, name = model.rpartition(":")
        return cls(name, Source.of(user_path(path))) if names_code(model) else cls(model)

    def seen_from(self, folder: Path) -> str:
        return f"{self.file.seen_from(folder)}:{self.name}" if self.file else self.name


@dataclass(frozen=True)
class Provenance:
    models: list[ModelOrigin]
    variants: dict[str, ModelOrigin]

    @classmethod
    def of(cls, models: Sequence[str | Model], options: FitOptions) -> "Provenance":
        variants = {label: ModelOrigin.of(own.model) for label, own in options.variant.items()}
        return cls([*map(ModelOrigin.of, models)], variants)

    def analysis(self, data: Data, options: FitOptions, staging: Path, folder: Path) -> Analysis:
        """With paths relative to `folder`. Data from memory have no file to point to, so `staging` gets a copy."""
        checksums = {source.seen_from(folder): source.sha256 for source in data.sources}
        relative = {Path(source.name): source.seen_from(folder) for source in data.sources}
        read = data.options.with_files(lambda name: relative.get(Path(name), name))
        inputs = [name for name in checksums if name not in read.other_files]
        if not inputs:
            write_csv(staging / _DATA_COPY, data.table)
            inputs, checksums = [_DATA_COPY], {_DATA_COPY: checksum(staging / _DATA_COPY)}
            read = ReadOptions(sign="same", other_units=read.other_units)
        files = [origin.file for origin in (*self.models, *self.variants.values()) if origin.file]
        variants = {
            label: replace(options.variant[label], model=origin.seen_from(folder))
            for label, origin in self.variants.items()
        }
        return Analysis(
            inputs,
            [origin.seen_from(folder) for origin in self.models],
            read,
            replace(options, variant=variants),
            checksums | {file.seen_from(folder): file.sha256 for file in files},
            {"motoradapt": __version__, "python": platform.python_version()} | {n: version(n) for n in _LIBRARIES},
        )
