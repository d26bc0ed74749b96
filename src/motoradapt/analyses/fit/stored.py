"""`analysis.toml`: all that is needed to repeat an analysis."""

from dataclasses import dataclass, field
from pathlib import Path

import tomli_w

from motoradapt.analyses.fit.options import FitOptions
from motoradapt.base.converters import several, text
from motoradapt.base.errors import InputError, unknown
from motoradapt.base.toml_files import read_toml
from motoradapt.data.reading.options import ReadOptions

FORMAT = 2
_KEYS = ("format", "models", "inputs", "read", "fit", "checksums", "versions")
_MOST_BYTES = 10_000_000


@dataclass(frozen=True)
class Analysis:
    """Paths are relative to the file. `checksums` hold the SHA-256 of the data files and of users' model files."""

    inputs: list[str]
    models: list[str]
    read: ReadOptions
    fit: FitOptions
    checksums: dict[str, str] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)

    def as_toml(self) -> str:
        return tomli_w.dumps(
            {
                "format": FORMAT,
                "inputs": self.inputs,
                "models": self.models,
                "read": self.read.record(),
                "fit": self.fit.record(),
                "checksums": self.checksums,
                "versions": self.versions,
            }
        )


def load_analysis(path: Path) -> Analysis:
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
        return Analysis(
            [text(name) for name in several(given.get("inputs", []))],
            [text(name) for name in several(given.get("models", []))],
            ReadOptions.of(dict(given.get("read", {}))),
            FitOptions.of(dict(given.get("fit", {}))),
            dict(given.get("checksums", {})),
            dict(given.get("versions", {})),
        )
    except InputError as error:
        raise InputError(f"In {path}: {error}") from None
    except (TypeError, ValueError):
        raise InputError(f"In {path}, inputs and models must be lists of text, and [read] and [fit] tables.") from None
