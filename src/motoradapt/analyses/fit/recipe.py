"""`analysis.toml`: all that is needed to repeat an analysis."""

import platform
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import tomli_w

from motoradapt.analyses.behaviour.options import BehaviourOptions
from motoradapt.analyses.fit.options import FitOptions
from motoradapt.base.converters import several, text
from motoradapt.base.errors import InputError, unknown
from motoradapt.base.files import user_path
from motoradapt.base.folder import checksum
from motoradapt.base.tables import write_csv
from motoradapt.base.toml_files import read_toml
from motoradapt.data.reading.data import Data, Source
from motoradapt.data.reading.options import ReadOptions
from motoradapt.inference.fitting.variants import method_of
from motoradapt.inference.options import EstimationOptions
from motoradapt.models.declaration import Model
from motoradapt.models.lookup import NO_FILE, is_builtin, names_code, stands_for
from motoradapt.version import __version__

FORMAT = 2
DATA_COPY = "data.csv"
_LIBRARIES = ("numpy", "scipy", "pandas", "numba", "llvmlite")
_KEYS = ("format", "models", "inputs", "read", "fit", "describe", "checksums", "versions")
_MOST_BYTES = 10_000_000


@dataclass(frozen=True)
class Recipe:
    """Paths are relative to `folder`. `checksums` hold the SHA-256 of the data files and of users' model files.

    With `describe`, it is of that command, and `fit` holds only how any models are estimated.
    """

    inputs: list[str]
    models: list[str]
    read: ReadOptions
    fit: FitOptions
    checksums: dict[str, str] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    folder: Path = Path()
    describe: BehaviourOptions | None = None

    @classmethod
    def of(
        cls, data: Data, models: Sequence[str | Model], options: FitOptions, describe: BehaviourOptions | None = None
    ) -> "Recipe":
        """Make it before the fit, so that later changes to files cannot alter it. Data from memory name no input."""
        # Options hold paths with forward slashes, on Windows too.
        checksums = {source.path.as_posix(): source.sha256 for source in data.sources}
        resolved = {Path(source.name): source.path.as_posix() for source in data.sources}
        read = data.options.with_files(lambda name: resolved.get(Path(name), name))
        inputs = [name for name in checksums if name not in read.other_files]
        if not inputs:
            read, checksums = ReadOptions(sign="same", other_units=read.other_units), {}

        def reference(model: str | Model) -> str:
            if isinstance(model, Model):
                return model.name if is_builtin(model) else NO_FILE + model.name
            if not names_code(model):
                return model
            path, _, name = model.rpartition(":")
            source = Source.of(user_path(path))
            checksums[str(source.path)] = source.sha256
            return f"{source.path}:{name}"

        variants = {label: replace(own, model=reference(own.model)) for label, own in options.variant.items()}
        options = replace(options, method=method_of(options), variant=variants)
        return cls(inputs, [*map(reference, models)], read, options, checksums, describe=describe)

    @property
    def estimation(self) -> EstimationOptions:
        """The options of fitting that its command takes."""
        return self.fit.only(EstimationOptions) if self.describe else self.fit

    def _with(self, reference: Callable[[str], str]) -> "Recipe":
        variants = {label: replace(own, model=reference(str(own.model))) for label, own in self.fit.variant.items()}
        return replace(self, models=[*map(reference, self.models)], fit=replace(self.fit, variant=variants))

    def references(self, labels: Sequence[str]) -> dict[str, str]:
        """How it names the model of each label."""
        plain = [label for label in labels if label not in self.fit.variant]
        variants = {label: str(own.model) for label, own in self.fit.variant.items()}
        return dict(zip(plain, self.models, strict=False)) | variants

    def labels_of(self, model: str | Model, labels: Sequence[str]) -> list[str]:
        """An object has the name of its label, which need not be that of its variable in a file."""
        return [
            label
            for label, reference in self.references(labels).items()
            if stands_for(model, reference) or (getattr(model, "name", None) == label and names_code(reference))
        ]

    def write(self, staging: Path, folder: Path, table: pd.DataFrame) -> None:
        """With paths as seen from `folder`. Data that have no file of their own, this `table`, are copied there."""

        def moved(name: str) -> str:
            return name if name == DATA_COPY else Source(name, (self.folder / name).resolve(), "").seen_from(folder)

        def moved_model(reference: str) -> str:
            path, _, name = reference.rpartition(":")
            return f"{moved(path)}:{name}" if names_code(reference) and not reference.startswith(NO_FILE) else reference

        checksums = {moved(name): digest for name, digest in self.checksums.items()}
        if not self.inputs:
            write_csv(staging / DATA_COPY, table)
            checksums[DATA_COPY] = checksum(staging / DATA_COPY)
        elif DATA_COPY in self.inputs and (self.folder / DATA_COPY).is_file():
            shutil.copyfile(self.folder / DATA_COPY, staging / DATA_COPY)
        versions = {"motoradapt": __version__, "python": platform.python_version()}
        written = replace(
            self._with(moved_model),
            inputs=[*map(moved, self.inputs)] or [DATA_COPY],
            read=self.read.with_files(lambda name: moved(name) if name in self.checksums else name),
            checksums=checksums,
            versions=self.versions or versions | {name: version(name) for name in _LIBRARIES},
        )
        (staging / "analysis.toml").write_text(written._as_toml(), encoding="utf-8")

    def _as_toml(self) -> str:
        return tomli_w.dumps(
            {
                "format": FORMAT,
                "inputs": self.inputs,
                "models": self.models,
                "read": self.read.record(),
                **({"describe": self.describe.record()} if self.describe else {}),
                "fit": self.estimation.record(),
                "checksums": self.checksums,
                "versions": self.versions,
            }
        )


def read_recipe(path: Path) -> Recipe:
    """Parse and check the file. This runs no code that it names."""
    try:
        version, given = read_toml(path, FORMAT, _MOST_BYTES)
        if version == 1:
            # Format 1 had only the classic model and Zarahn's protocol, and no way to answer a doubt about a reading.
            given["read"] = {"as_is": True} | dict(given.get("read", {}))
            given["fit"] = {"preset": "classic"} | dict(given.get("fit", {}))
        for key in given:
            if key not in _KEYS:
                raise unknown("key", key, _KEYS)
        return Recipe(
            [text(name) for name in several(given.get("inputs", []))],
            [text(name) for name in several(given.get("models", []))],
            ReadOptions.from_keywords(dict(given.get("read", {}))),
            (EstimationOptions if "describe" in given else FitOptions)
            .from_keywords(dict(given.get("fit", {})))
            .only(FitOptions),
            dict(given.get("checksums", {})),
            dict(given.get("versions", {})),
            path.parent.resolve(),
            BehaviourOptions.from_keywords(dict(given["describe"])) if "describe" in given else None,
        )
    except InputError as error:
        raise InputError(f"In {path}: {error}") from None
    except (TypeError, ValueError):
        raise InputError(f"In {path}, inputs and models must be lists of text, and [read] and [fit] tables.") from None
