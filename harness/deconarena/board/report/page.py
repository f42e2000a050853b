"""The `report` command: a stored run's tables and figures, put into the page."""

import base64
import hashlib
import logging
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from deconarena.board.report import charts, tables
from deconarena.board.report.pictures import picture, styled
from deconarena.board.report.standing import BETTER, UNCLEAR, WORSE, Standing, standings
from deconarena.board.text import cell_text
from deconarena.contract.exhibits import Chart
from deconarena.contract.registry import Plugin, Registry
from deconarena.errors import InputError, unknown_name
from deconarena.formats.atomic import replacing, write_text
from deconarena.runner.folder import RunFolder

log = logging.getLogger(__name__)

_FORMATS = ("svg", "png")


def report(
    run: str | os.PathLike[str],
    *,
    out: str | os.PathLike[str] | None = None,
    figures: str | os.PathLike[str] | None = None,
    figure_format: str = "svg",
    plugins: Iterable[Plugin] = (),
) -> Path:
    """Write a finished run as one HTML file that works offline, and give its path.

    No method is run and no dataset is loaded.

    Args:
        out: the file; by default `report.html` in the run's folder.
        figures: a folder in which to save each figure too, as `svg` or `png`.
        plugins: plugins that add tasks or metrics. Those of methods and datasets are not needed.
    """
    folder, registry = RunFolder(run).finished(), Registry(plugins)
    path = folder.path / "report.html" if out is None else Path(out)
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise InputError(f"{path}: the report needs a file's name that ends in .html")
    if figure_format not in _FORMATS:
        raise unknown_name("figure format", figure_format, _FORMATS)
    if figures is not None and Path(figures).is_file():
        raise InputError(f"{figures} is a file; the figures need a folder")
    gallery = _Gallery(None if figures is None else Path(figures), figure_format)
    with styled():
        sections = [_section(folder, standing, gallery) for standing in standings(folder, registry)]
    write_text(path, _page(folder, sections))
    return path


class _Gallery:
    """Turns charts into pictures under distinct names, and saves them if it has a folder."""

    def __init__(self, folder: Path | None, kind: str) -> None:
        self.folder, self.kind = folder, kind
        self.names: set[str] = set()

    def hang(self, task: str, chart: Chart) -> dict[str, str]:
        words = f"{task} {chart.title} {chart.choice}".lower().replace("'", "")
        name = stem = "-".join(re.findall(r"[a-z0-9]+", words))[:120]
        if name in self.names:
            name = f"{stem}-{len(self.names)}"
        self.names.add(name)
        svg = picture(chart.figure, "svg")
        if self.folder is not None:
            with replacing(self.folder / f"{name}.{self.kind}") as draft:
                draft.write_bytes(svg if self.kind == "svg" else picture(chart.figure, self.kind))
        data = base64.b64encode(svg).decode()
        return {"name": name, "choice": chart.choice, "caption": chart.caption, "data": data}


def _section(folder: RunFolder, standing: Standing, gallery: _Gallery) -> dict[str, Any]:
    groups: dict[str, list[dict[str, str]]] = {}

    def hang(some: Iterable[Chart]) -> None:
        for chart in some:
            hung = gallery.hang(standing.name, chart)
            groups.setdefault(chart.title, []).append(hung)

    hang(charts.overview(standing))
    problem = ""
    if standing.task is None or standing.metric is None:
        problem = "Some figures need the plugin of the task or its metric: give it with --plugin."
    if (task := standing.task) is not None:
        exhibits = standing.exhibits(folder, task)
        try:
            hang(task.logic.figures(exhibits))
        except OSError:
            raise
        except Exception as error:  # A plugin's faulty figure must not cost the whole report.
            problem = f"The task's own figures failed: {error!r}"
    if problem:
        log.warning("%s: %s", standing.name, problem)
    hang(charts.trade_offs(standing))
    return {
        "standing": standing,
        "rows": standing.board.to_dict("records"),
        "columns": tables.metric_columns(standing),
        "verdicts": {
            kind: [method for method, own in standing.kinds.items() if own == kind]
            for kind in (BETTER, UNCLEAR, WORSE)
        },
        "figures": groups,
        "problem": problem,
        "datasets": tables.datasets(folder, standing),
    }


def _page(folder: RunFolder, sections: list[dict[str, Any]]) -> str:
    here, jobs = Path(__file__).parent, folder.table("jobs")
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(here),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["cell"] = cell_text
    environment.tests["known"] = pd.notna
    script = (here / "page.js").read_text(encoding="utf-8")
    return environment.get_template("page.html").render(
        run=folder.manifest,
        sections=sections,
        statuses=jobs["status"].value_counts().to_dict(),
        unfinished=tables.unfinished(jobs),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
