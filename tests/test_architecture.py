import ast
import graphlib
import re
import subprocess
import sys
from pathlib import Path

from motoradapt.reporting.findings import Claim

ROOT = Path(__file__).parent.parent
SOURCE = ROOT / "src/motoradapt"


def test_packages_import_only_from_those_above_them_on_the_architecture_page():
    cells = re.findall(r"^\| (`[a-z].*?) \|", (ROOT / "docs/architecture.md").read_text(encoding="utf-8"), re.MULTILINE)
    order = re.findall(r"`(\w+)`", " ".join(cells))
    files = [path.relative_to(SOURCE) for path in SOURCE.rglob("*.py") if path.parent != SOURCE or path.name[0] != "_"]
    assert {Path(file.parts[0]).stem for file in files} == set(order)
    backward = [
        (str(file), imported)
        for file in files
        for imported in re.findall(r"from motoradapt\.(\w+)", (SOURCE / file).read_text(encoding="utf-8"))
        if order.index(imported) > order.index(Path(file.parts[0]).stem)
    ]
    assert backward == []


def test_the_command_line_starts_without_heavy_libraries():
    script = (
        "import sys, motoradapt.cli as cli; cli.parse(['demo']); print(*{'numpy', 'pandas', 'rich'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "\n"


def test_there_are_at_most_nine_packages_and_the_tests_mirror_them():
    packages = {path.parent.name for path in SOURCE.glob("*/__init__.py")}
    assert len(packages) <= 9
    assert {path.parent.name for path in ROOT.glob("tests/*/test_*.py")} <= packages


def test_nothing_outside_the_engine_reaches_into_kernels():
    outside = [path for path in SOURCE.rglob("*.py") if SOURCE / "engine" not in path.parents]
    reaching = re.compile(r"engine\.(kernels|kalman)|\.(kernels|sequences)\b")
    assert [path.name for path in outside if reaching.search(path.read_text(encoding="utf-8"))] == []


def test_no_module_imports_itself_through_others():
    """Imports within functions and for type checking count too."""
    files = {".".join(path.relative_to(SOURCE.parent).with_suffix("").parts): path for path in SOURCE.rglob("*.py")}
    files = {name.removesuffix(".__init__"): path for name, path in files.items()}

    def imported(path):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            for alias in node.names if isinstance(node, ast.ImportFrom) else ():
                yield inner if (inner := f"{node.module}.{alias.name}") in files else node.module

    graphlib.TopologicalSorter({name: set(imported(path)) & set(files) for name, path in files.items()}).prepare()


def test_every_kind_of_claim_has_a_study_in_which_it_is_false():
    studies = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("benchmarks/*.py"))
    assert [claim.name for claim in Claim if f"Claim.{claim.name}" not in studies] == ["DESCRIPTION"]
