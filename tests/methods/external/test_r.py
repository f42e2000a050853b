"""The R bridge against a real Rscript, and the two packages' wrappers against mock packages."""

import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from deconarena import InputError, Training, UnmetNeedError, build
from deconarena.contract.registry import Registry
from deconarena.expression.lineage import BLOOD
from deconarena_methods.external.immunedeconv import NAMES
from deconarena_methods.external.r_function import literal

pytestmark = pytest.mark.usefixtures("rscript")
EXAMPLES = Path(__file__).parents[3] / "examples/wrappers"


def in_r(code, *arguments):
    return f"use = 'r'\nfunction = '''{code}'''\narguments = {list(arguments or ['{input}'])}\n"


def test_r_nnls_recovers_exact_mixtures_under_their_own_names(mixed):
    training, bulk, truth = mixed
    with Registry([EXAMPLES / "methods.toml"]).active():
        model = build("r-nnls").fit(training)
    pd.testing.assert_frame_equal(model.predict(bulk).values, truth, check_like=True)
    alone = model.predict(bulk.take(np.array([2]))).values
    pd.testing.assert_frame_equal(alone, truth.iloc[[2]], check_like=True)


def test_cells_and_settings_arrive_as_r_objects(mixed, declared):
    model = declared(
        """use = "r"
        unit = "counts"
        element = "shares"
        k = 2
        arguments = { y = "{input}", x = "{reference}", type = "{labels}", v.k = ["{k}", 2] }
        function = '''function(v, type, x, y) {
            stopifnot(identical(v, list(k = c(3, 2))), identical(names(type), colnames(x)))
            stopifnot(identical(rownames(x)[1:3], c("007", "HLA-A", "NA")))
            list(other = 1, shares = 100 * qr.solve(t(rowsum(t(x), type)) / 4, y))
        }'''""",
        "mine[k=3]",
    )
    found = model.fit(mixed[0]).predict(mixed[1]).values
    pd.testing.assert_frame_equal(found, mixed[2], check_like=True)


def test_text_reaches_r_as_text():
    texts = ['"); stop("', "back\\slash", "naïve 🧬\n\t", "{braces}"]
    code = f"cat(unlist(lapply({literal(texts)}, utf8ToInt)))"
    done = subprocess.run(["Rscript", "-"], input=code, capture_output=True, text=True, check=True)
    assert "".join(chr(int(word)) for word in done.stdout.split()) == "".join(texts)


@pytest.mark.parametrize(
    ("code", "error", "message"),
    [
        ("absentpackage::run", UnmetNeedError, "needs the R package absentpackage"),
        ("function(bulk) stop('no convergence')", InputError, "(?s)code 1:.{,99}no convergence"),
        ("function(bulk) unname(bulk)", InputError, "row and column names"),
    ],
)
def test_an_r_failure_says_what_happened(mixed, declared, code, error, message):
    with pytest.raises(error, match=message):
        declared(in_r(code + " ")).fit(Training()).predict(mixed[1])


def test_without_r_the_method_is_skipped(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(UnmetNeedError, match=r"needs the program Rscript\. Install R"):
        build("immunedeconv[method=epic]").fit(Training())


# The arguments, in order, are those of immunedeconv 2.1.0 and omnideconv 1.1.0. The bodies are not.
MOCKS = {
    "immunedeconv": """
        files <- new.env()
        set_cibersort_binary <- function(path) files$code <- path
        set_cibersort_mat <- function(path) files$signature <- path
        deconvolute <- function(gene_expression, method, indications = NULL, tumor = TRUE,
                                arrays = FALSE, column = "gene_symbol", rmgenes = NULL,
                                scale_mrna = TRUE, expected_cell_types = NULL, ...) {
          stopifnot("package:immunedeconv" %in% search(), abs(colSums(gene_expression) - 1e6) < 1)
          values <- c(
            "B cell" = tumor, "T cell CD8+" = arrays, "uncharacterized cell" = scale_mrna,
            "NK cell resting" = length(indications), "NK cell activated" = 10,
            "Monocyte" = NROW(list(...)$genes[["HUGO symbols"]]), "Macrophage/Monocyte" = 1,
            "Neutrophil" = sum(file.exists(as.character(as.list(files))))
          )
          table <- matrix(values, length(values), ncol(gene_expression))
          colnames(table) <- colnames(gene_expression)
          data.frame(cell_type = names(values), table)
        }""",
    "omnideconv": """
        build_model <- function(single_cell_object, cell_type_annotations = NULL, method,
                                batch_ids = NULL, bulk_gene_expression = NULL, verbose = FALSE,
                                cell_type_column_name = NULL, markers = NULL, assay_name = NULL,
                                ...) {
          stopifnot(identical(list(...), list(diff_cutoff = 1)), length(unique(batch_ids)) == 2)
          t(rowsum(t(single_cell_object), make.names(cell_type_annotations)))
        }
        deconvolute <- function(bulk_gene_expression, model = NULL, method,
                                single_cell_object = NULL, cell_type_annotations = NULL,
                                batch_ids = NULL, cell_type_column_name = NULL,
                                normalize_results = FALSE, verbose = FALSE, assay_name = NULL,
                                ...) {
          stopifnot(identical(list(...), list(dwls_submethod = "OLS")), method == "dwls")
          stopifnot(class(single_cell_object)[1] == "matrix", is.character(batch_ids))
          proportions(t(qr.solve(model, bulk_gene_expression)), 1)
        }""",
    "DWLS": "nothing <- NULL",
}


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("r")
    for name, code in MOCKS.items():
        (source := folder / "source" / name / "R").mkdir(parents=True)
        (source / "mock.R").write_text(code)
        (source.parent / "NAMESPACE").write_text('exportPattern(".")\n')
        (source.parent / "DESCRIPTION").write_text(f"Package: {name}\nVersion: 0.1\n")
    quick = ["--no-docs", "--no-test-load", "--no-byte-compile"]
    sources = list((folder / "source").iterdir())
    subprocess.run(["R", "CMD", "INSTALL", *quick, "-l", folder, *sources], check=True)
    return folder


@pytest.fixture
def mocks(library, monkeypatch):
    monkeypatch.setenv("R_LIBS", str(library))


@pytest.mark.parametrize(
    ("settings", "tissue", "platform", "expected"),
    [
        ("quantiseq", "tumour", "umi", {"B": 1, "CD8 T": 0, "Other": 1, "NK": 10}),
        ("epic,scale_mrna=false", "pbmc", "array", {"B": 0, "CD8 T": 1, "Other": 0}),
        ("timer,cancer=skcm", "tumour", "umi", {"NK": 15}),
        ("abis", "pbmc", "umi", {"NK": 0.1}),
        ("mcp_counter", None, "umi", {"Monocyte": 111}),
    ],
)
def test_immunedeconv_gets_the_mode_of_the_data(
    mocks, shared, mixed, settings, tissue, platform, expected
):
    model = build(f"immunedeconv[method={settings}]").fit(Training(context={"tissue": tissue}))
    found = model.predict(replace(mixed[1], platform=platform)).values
    assert list(found) == ["B", "CD8 T", "Other", "NK", "Monocyte", "Neutrophil"]
    assert found.loc["a b-c", list(expected)].to_dict() == expected


def test_cibersort_runs_only_from_files_that_a_table_names(mocks, mixed, declared, write):
    with pytest.raises(UnmetNeedError, match="your own licensed files"):
        build("immunedeconv[method=cibersort]").fit(Training())
    with pytest.raises(InputError, match="Put code and files in a"):
        build("immunedeconv[method=cibersort,code=/a/file.R]")
    write("a.R", ""), write("b.txt", "")
    model = declared(
        'use = "immunedeconv"\nmethod = "cibersort"\ncode = "a.R"\nsignature = "b.txt"'
    )
    assert (model.fit(Training()).predict(mixed[1]).values["Neutrophil"] == 2).all()


def test_every_type_of_immunedeconv_has_a_place(shared):
    sheet = pd.read_csv(shared / "golden/immunedeconv/cell_type_mapping.tsv", sep="\t")
    names = {NAMES.get(name, name) for name in sheet["cell_type"].str.strip()}
    stroma = {"Endothelial", "Fibroblast", "Cytotoxic lymphocyte"}
    assert names - BLOOD.parents.keys() == stroma | {"Other", "Macrophage/Monocyte"}


def test_omnideconv_builds_and_then_deconvolves(mocks, mixed, declared):
    lines = 'use = "omnideconv"\nmethod = "dwls"\nbuild = { diff_cutoff = 1 }'
    found = declared(lines, "mine[dwls_submethod=OLS]").fit(mixed[0]).predict(mixed[1]).values
    pd.testing.assert_frame_equal(found, mixed[2], check_like=True)


def test_omnideconv_is_never_left_to_install_a_backend(mocks, mixed):
    with pytest.raises(UnmetNeedError, match=r"needs the R package scBio\. Install it"):
        build("omnideconv[method=cpm]").fit(mixed[0]).predict(mixed[1])
