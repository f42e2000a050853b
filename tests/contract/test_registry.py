import subprocess
import sys

import pytest

import deconarena
from deconarena import InputError
from deconarena.contract.registry import Registry

EVEN = """
    import pandas as pd
    from deconarena import Method, hookimpl

    class Even:
        def fit(self, train):
            self.types = train.cell_types
        def predict(self, bulk):
            return pd.DataFrame(1 / len(self.types), index=bulk.samples, columns=self.types)

    @hookimpl
    def deconarena_methods():
        return [Method("even", task="fractions", build=Even)]
"""


def test_every_built_in_plugin_loads():
    assert Registry().problems == {}


def test_listing_imports_no_numerical_library():
    code = (
        "import sys; from deconarena.contract.registry import Registry; Registry().all('method');"
        "from deconarena.cli.app import application; application();"
        "print({'numpy', 'pandas', 'torch', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_an_unknown_name_gets_a_suggestion():
    with pytest.raises(InputError, match='Did you mean "quantiseq"'):
        Registry().entry("method", "QuanTIsek")


def test_a_name_registered_twice_names_both_plugins(write):
    with pytest.raises(InputError, match=r'"even" is registered twice, by .*a\.py and by .*b\.py'):
        Registry([write("a.py", EVEN), write("b.py", EVEN)]).all("method")


@pytest.mark.parametrize(
    ("source", "why"),
    [
        ("import not_installed", "No module named 'not_installed'"),
        ("raise SystemExit(3)", "SystemExit"),
        ("def broken(:", "SyntaxError"),
        ("x = 1", "no function marked @hookimpl"),
        (EVEN.replace("deconarena_methods", "deconarena_method"), "unknown hook"),
        (EVEN.replace('Method("even", task="fractions", build=Even)', "Even"), "must give Methods"),
    ],
)
def test_a_broken_plugin_disables_only_itself(write, source, why):
    broken = write("broken.py", source)
    listed = deconarena.list(plugins=[broken, write("even.py", EVEN)])
    assert {"even", "nnls"} <= set(listed["name"])
    assert why in listed.attrs["problems"][str(broken)]


def test_installed_plugins_are_found_and_list_says_why_one_is_disabled(write, cli, monkeypatch):
    write("site/even_plugin.py", EVEN)
    write("site/mine-1.dist-info/METADATA", "Name: mine\nVersion: 1\n")
    points = "[deconarena]\neven = even_plugin\nrotten = no_such_module\n"
    monkeypatch.setenv(
        "PYTHONPATH", str(write("site/mine-1.dist-info/entry_points.txt", points).parents[1])
    )
    printed = cli("list", "methods").stdout
    assert "\neven " in printed
    assert "Disabled: rotten: ModuleNotFoundError" in printed
    assert "even" in cli("run", "-d", "demo-even", "-m", "even", "--jobs", 1).stdout


def test_two_plugins_may_each_have_a_helper_of_one_name(write):
    files = []
    for name in ("first", "second"):
        write(f"{name}/helper.py", f"NAME = '{name}'")
        source = EVEN.replace('"even"', "NAME") + "\n    from helper import NAME\n"
        files.append(write(f"{name}/plugin.py", source))
    assert [entry.record.name for entry in Registry(files).given] == ["first", "second"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('datasets = ["monaco"]\nprotocl = "cv"', 'Did you mean "protocol"'),
        ('datasets = "monaco"', "expected a list"),
        ('datasets = ["monaco"]\nfolds = "ten"', "expected a whole number"),
        ("[[dataset]]\ntruth = 'x'", "needs a line such as name"),
        ("datasets = [", "not valid TOML"),
    ],
)
def test_a_faulty_toml_file_is_named_with_the_cause(write, text, message):
    with pytest.raises(InputError, match=f"suite.toml.*{message}"):
        Registry([write("suite.toml", text)]).all("suite")
