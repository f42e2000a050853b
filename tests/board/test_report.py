"""The report, as a browser shows it."""

import base64
import io
import shutil
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

import deconarena
from deconarena import InputError, Method, Metric, Paired, Prediction, Truth
from deconarena.board.report.pictures import styled
from deconarena.contract.exhibits import Exhibit
from deconarena.tasks.dpeak.excerpt import excerpt
from deconarena.tasks.dpeak.plots import peaks_figure
from deconarena.tasks.dpeak.simulate import simulate_plate
from deconarena.tasks.fractions.plots import figures
from deconarena.tasks.fractions.rules import FractionsRules
from deconarena_datasets.simulated.demo import even

CHROMIUM = "/usr/bin/chromium"
SCRIPT, FORMULA = "<script>", "_$x^{$"
MESSAGE = '</pre><img src="x.png" onerror="document.title=1">'
PLATE = "demo-plate[wells=16,barcodes=12]"


def methods():
    class Near:
        def __init__(self, *, pull=0.0):
            self.pull = pull

        def fit(self, train):
            self.types = train.cell_types

        def predict(self, bulk):
            markers = bulk.values[:, :125].reshape(-1, 5, 25).mean(axis=2) ** 2
            shares = markers / markers.sum(axis=1, keepdims=True)
            shares = (1 - self.pull) * shares + self.pull * np.eye(5)[0]
            values = pd.DataFrame(shares, bulk.samples, self.types)
            return Prediction(values, {0.1: 0.8 * values, 0.9: 1.2 * values})

    class Broken(Near):
        def predict(self, bulk):
            raise RuntimeError(MESSAGE)

    class Partial(Near):
        def predict(self, bulk):
            return super().predict(bulk).values.iloc[:, :2]

    return [
        Method(SCRIPT, "fractions", Near),
        Method(FORMULA, "fractions", Near, settings={"pull": 0.9}),
        Method("broken", "fractions", Broken),
        Method("partial", "fractions", Partial),
        Method("ranks", "fractions", Near, gives="scores"),
        Method("insider", "fractions", Near, studies=[even()[0].test.study]),
    ]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """All three tasks, from plugins that the report is then not given."""
    folder, own = tmp_path_factory.mktemp("report") / "run", methods()
    deconarena.run(
        methods=[*(m.name for m in own), "barcode-median", "dpeak-kde", "signature-mean"],
        datasets=["demo-even", "demo-noisy", PLATE, "demo-response"],
        plugins=own,
        out=folder,
        jobs=1,
    )
    deconarena.ensemble(folder, methods=["barcode-median", "dpeak-kde"], jobs=1)
    deconarena.report(folder, figures=folder / "figures")
    return folder


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser, run):
    """The open report. Whatever a test does to it may cause no message and no request."""
    page, events, address = browser.new_page(), [], (run / "report.html").as_uri()
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda happening: events.append(happening))
    page.on("request", lambda r: r.url.startswith(("data:", address)) or events.append(r.url))
    page.goto(address)
    yield page
    page.close()
    assert events == []


def names(page):
    return page.locator(".leaderboard").first.locator("tbody th").all_inner_texts()


def words(svg):
    return [text.text for text in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def test_every_figure_of_every_task_is_drawn(page):
    shared = ["Leaderboard", "Against the control"]
    runtime = "Accuracy against runtime"
    titles = (page.locator("h2", has_text=task) for task in ("fractions", "dpeak", "response"))
    assert [page.locator("section", has=h2).locator("h3").all_inner_texts() for h2 in titles] == [
        [*shared, "Methods by dataset", "True against predicted", "Interval calibration", runtime],
        [
            *shared,
            "Genes by bead proportion",
            "One barcode's peaks",
            runtime,
            "Score against ensemble size",
        ],
        [*shared, "ROC curves", runtime],
    ]
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 300)")
    assert page.locator(".problem").count() == 0


def test_controls_and_those_that_fail_to_beat_them_are_marked(page, run):
    section = page.locator("#task-1")
    assert section.locator(".verdicts .better li").all_inner_texts() == [SCRIPT]
    assert section.locator(".verdicts .worse li").all_inner_texts() == [FORMULA]
    assert section.locator("tr.control th").all_inner_texts() == ["prior-mean", "random"]
    unranked = section.locator("tr.unranked th").all_inner_texts()
    assert sorted(unranked) == ["broken", "insider", "partial", "ranks"]
    best = deconarena.board(run).iloc[0]
    assert f"{best.rmse:.3f}\n{best.low:.3f} to {best.high:.3f}" in section.inner_text()


def test_sorting_orders_by_value_and_keeps_the_unranked_below(page, run):
    board = deconarena.board(run).query("task == 'fractions'")
    ranked = board[board["rank"].notna()]
    assert names(page) == board["method"].tolist()
    for column, ascending in [("mae", True), ("mae", False), ("pearson", False), ("rank", True)]:
        page.locator("#task-1").get_by_role("button", name=column, exact=True).click()
        expected = ranked.sort_values(column, ascending=ascending)["method"].tolist()
        assert names(page)[: len(ranked)] == expected


def test_the_menu_and_the_checkbox_show_more(page):
    chart = page.locator(".chart", has_text="True against predicted")
    chart.locator("select").select_option(label=FORMULA)
    assert chart.locator("figure:visible figcaption span").all_inner_texts() == [FORMULA]
    chart.locator("select").select_option("all")
    assert chart.locator("figure:visible").count() == 7
    slope = page.locator("th", has_text="slope")
    assert not slope.is_visible()
    page.get_by_label("All metrics").first.check()
    assert slope.is_visible()


def test_names_and_messages_stay_text(page):
    assert {SCRIPT, FORMULA} <= set(names(page))
    assert page.locator("script").count() == 1
    assert MESSAGE in page.locator("#jobs pre").inner_text()
    for image in page.locator("#task-1 .chart:not(:has(select)) img").all():
        found = words(base64.b64decode(image.get_attribute("src").partition(",")[2]))
        assert {SCRIPT, FORMULA} <= set(found)


def test_a_figure_is_saved_from_the_page_in_both_formats(page, run):
    saved = {}
    for kind in ("SVG", "PNG"):
        with page.expect_download() as download:
            page.get_by_role("button", name=f"Save {kind}").first.click()
        saved[kind] = download.value.path().read_bytes()
    assert download.value.suggested_filename == "fractions-against-the-control.png"
    assert saved["SVG"] == (run / "figures/fractions-against-the-control.svg").read_bytes()
    assert len(Image.open(io.BytesIO(saved["PNG"])).getcolors(2**24)) > 20


def test_no_score_on_a_source_study_is_drawn_and_partial_ones_say_so(run):
    cells = words((run / "figures/fractions-methods-by-dataset.svg").read_bytes())
    assert (cells.count("its source"), cells.count("error"), cells.count("no value")) == (1, 2, 2)
    assert sum(cell.endswith(" partial") for cell in cells) == 2
    insider = words((run / "figures/fractions-true-against-predicted-insider.svg").read_bytes())
    assert "demo-noisy" in insider
    assert "demo-even" not in insider


def test_bad_arguments_overwrite_nothing(run, tmp_path):
    for options, message in [
        ({"out": run / "jobs.parquet"}, "ends in .html"),
        ({"figures": run / "run.json"}, "need a folder"),
        ({"figure_format": "jpg"}, "unknown figure format"),
    ]:
        with pytest.raises(InputError, match=message):
            deconarena.report(run, **options)
    with pytest.raises(InputError, match="not a run folder"):
        deconarena.report(tmp_path)


def test_a_run_ranked_by_a_plugins_metric(toy, cli, tmp_path, monkeypatch):
    mine = Metric("mine", "fractions", "deconarena.tasks.fractions.metrics:mae", "low")
    suite = deconarena.Suite("own", ["one"], ["exact"], pool=["two"], rank_by="mine")
    deconarena.run(suite, plugins=[toy(), mine], out=tmp_path / "run", jobs=1)
    text = deconarena.report(tmp_path / "run").read_text()
    assert "--plugin" in text
    assert "is better" not in text

    # The command gives the same bytes from a copy, whatever the user's matplotlib settings.
    shutil.copytree(tmp_path / "run", tmp_path / "copy")
    (tmp_path / "matplotlibrc").write_text("text.usetex: True\nfont.size: 30\n")
    done = cli("report", "copy", "-o", "new/a.html", "--figures", "png", "--figure-format", "png")
    assert done.stdout == "new/a.html\n"
    assert (tmp_path / "new/a.html").read_text() == text
    pictures = [path.read_bytes()[1:4] for path in (tmp_path / "png").iterdir()]
    assert pictures == [b"PNG"] * text.count("<img")

    monkeypatch.setattr(FractionsRules, "figures", lambda *_: 1 / 0)
    text = deconarena.report(tmp_path / "run", plugins=[mine]).read_text()
    assert "ZeroDivisionError" in text
    assert "mine (lower is better)" in text


def test_the_scatter_and_the_calibration_match_a_hand_calculation():
    truth = np.array([[0.1], [0.2], [0.3], [0.4]])
    quantiles = {0.1: np.full((4, 1), 0.15), 0.9: np.full((4, 1), 0.35)}
    paired = Paired(truth, 0.5 * truth + 0.1, ["B"], Truth(pd.DataFrame(truth)), quantiles)
    exhibit = Exhibit("half", "one", "one", paired)
    with styled():
        scatter, calibration = (chart.figure for chart in figures([exhibit]))
        scores = next(figures([replace(exhibit, scores=True)])).figure
    assert "slope 0.50, intercept 0.10, R 1.00" in [t.get_text() for t in scatter.axes[0].texts]
    assert "R 1.00" in [text.get_text() for text in scores.axes[0].texts]
    assert calibration.axes[0].lines[1].get_xydata().tolist() == [[0.1, 0.25], [0.9, 0.75]]
    assert calibration.axes[1].lines[0].get_xdata().tolist() == [0.5]


def test_the_peaks_view_puts_the_truth_among_its_own_beads():
    cohort = simulate_plate(wells=8, barcodes=9).cohort("exact")
    kept, truth = excerpt(cohort.input), cohort.truth.values
    paired = Paired(truth.to_numpy(), 2 * truth.to_numpy(), list(truth), cohort.truth)
    panels = peaks_figure({"double": paired}, kept).axes
    for top, bottom, beads in zip(panels[:3], panels[3:], kept["beads"].values(), strict=True):
        high = top.lines[0].get_xdata()[0]
        assert np.mean(np.abs(np.log2(np.add(beads, 1)) - high) < 0.6) > 0.45
        assert bottom.lines[0].get_xdata() == pytest.approx([high + 1])
    assert excerpt(simulate_plate(wells=2, barcodes=3, beads=3).plate) == {}
