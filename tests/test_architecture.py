import re
import subprocess
import sys
from pathlib import Path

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
