"""Imports flow one way, as docs/architecture.md describes."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
CORE = ROOT / "harness/deconarena"
#: A layer may import itself and those of the lines above.
LAYERS = [
    ["errors"],
    ["formats"],
    ["contract", "expression"],
    ["tasks"],
    ["runner"],
    ["board"],
    ["contest"],
    ["api"],
    ["cli"],
]
PUBLIC = {"errors", "formats", "expression", "tasks"}
TASKS = {"fractions", "dpeak", "response"}


def trees(folder):
    files = sorted(folder.rglob("*.py")) if folder.is_dir() else [folder.with_suffix(".py")]
    return [(file.relative_to(ROOT), ast.parse(file.read_bytes())) for file in files]


def imports(folder):
    """Each file with the dotted names that it imports, inside functions too."""
    for file, tree in trees(folder):
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                yield from ((file, alias.name.split(".")) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{file}: a relative import"
                yield from ((file, [*node.module.split("."), a.name]) for a in node.names)


def test_every_folder_of_the_core_is_a_layer():
    folders = {path.parent.name for path in CORE.glob("*/__init__.py")}
    assert folders == {layer for level in LAYERS[1:] for layer in level}


@pytest.mark.parametrize(("level", "layer"), [(n, x) for n, xs in enumerate(LAYERS) for x in xs])
def test_a_layer_imports_only_those_below_it(level, layer):
    allowed = {layer, "__version__", *(name for names in LAYERS[:level] for name in names)}
    exports = re.findall(r"from \.(\w+)\S* import (\w+)", (CORE / "__init__.pyi").read_text())
    allowed |= {name for home, name in exports if home in allowed}
    wrong = [
        (str(file), ".".join(name))
        for file, name in imports(CORE / layer)
        if name[0].startswith("deconarena_")
        or (name[0] == "deconarena" and name[1:] and name[1] not in allowed)
    ]
    assert not wrong


@pytest.mark.parametrize("folder", ["plugins", "datasets", "examples"])
def test_plugins_use_only_public_names(folder):
    private = {layer for level in LAYERS for layer in level} - PUBLIC
    wrong = [
        (str(file), ".".join(name))
        for file, name in imports(ROOT / folder)
        if name[0] == "deconarena"
        and ((name[2:] and name[1] in private) or any(part.startswith("_") for part in name))
    ]
    assert not wrong


@pytest.mark.parametrize("layer", ["contract", "runner", "board", "contest", "api", "cli"])
def test_nothing_outside_a_task_branches_on_its_name(layer):
    wrong = [
        f"{file}:{node.lineno}"
        for file, tree in trees(CORE / layer)
        for node in ast.walk(tree)
        if isinstance(node, ast.Compare | ast.MatchValue)
        and "task" in ast.unparse(node).lower()
        and any(isinstance(n, ast.Constant) and n.value in TASKS for n in ast.walk(node))
    ]
    assert not wrong
