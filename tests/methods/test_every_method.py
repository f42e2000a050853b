"""Every built-in method keeps its declarations."""

import pytest

import deconarena
from deconarena.contract.registry import Registry

#: What a method cannot be built without, or what keeps its training short.
SETTINGS = {
    ("ensemble", "fractions"): "members=nnls+dtangle",
    ("ensemble", "dpeak"): "members=dpeak-kde+barcode-median",
    ("ensemble", "response"): "members=logistic+signature-mean",
    "sklearn": "estimator=Ridge",
    "timer": "reference={shared}/golden/timer/STANDIN_reference.tsv,cancer=skcm",
    "dpeak-unet": "steps=20",
    **dict.fromkeys(["nnice", "dnn", "scaden"], "samples=400,epochs=2"),
}
#: The tests of the wrappers put stand-ins in the place of these R packages.
NEED_R = {"immunedeconv", "omnideconv"}
METHODS = [m for m in Registry().all("method") if not m.template and m.name not in NEED_R]


@pytest.mark.parametrize("method", METHODS, ids=lambda method: f"{method.task}-{method.name}")
def test_it_passes_check(method, request):
    settings = SETTINGS.get((method.name, method.task), SETTINGS.get(method.name, ""))
    if method.downloads or method.example:
        settings = settings.format(shared=request.getfixturevalue("shared"))
    table = deconarena.check(f"{method.name}[{settings}]", task=method.task).set_index("check")
    assert table.loc[table["result"] == "failed", "detail"].to_dict() == {}
    assert table.loc["save and load", "result"] == "passed"
