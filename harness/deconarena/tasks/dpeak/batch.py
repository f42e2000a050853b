"""`predict` for plates: one at a time from beads to files, leaving out those already done."""

import json
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from deconarena.contract.data import Floats, Prediction
from deconarena.contract.matching import label
from deconarena.contract.rules import Options, beside
from deconarena.errors import InputError, some
from deconarena.formats import store
from deconarena.formats.atomic import write_text
from deconarena.formats.beads import holds_wells, well_files, wells_of
from deconarena.formats.downloads import file_digest
from deconarena.formats.plate_maps import read_barcode_map
from deconarena.formats.tables import check_writable, read_table, write_table
from deconarena.tasks.dpeak import files, normalise
from deconarena.tasks.dpeak.plate import Plate
from deconarena.tasks.dpeak.quality import flagged, well_report
from deconarena.tasks.dpeak.read import CALIBRATORS, Scan, scan_wells

FORMAT_VERSION = 1
MAP_FILE = "barcode_to_gene_map.txt"  # The contest's name for it.
FEW_WELLS = 30  # Under this a gene's MAD, and so its z-scores, are off by a fifth or more.
_MATRICES = ("errors", "counts", "liss", "qnorm", "zscore")  # Written in the values' format.

Wells = Mapping[str, Path]
log = logging.getLogger(__name__)


def plates_in(sources: Sequence[Any]) -> dict[str, Callable[[], Wells]]:
    """Each plate's name, and a function that lists its wells.

    A source is a plate's folder or a folder of those. Files given one by one make one plate.
    """
    if not sources or not all(isinstance(source, str | Path) for source in sources):
        raise InputError("expected a folder with an LXB or text file for each well")
    paths = [Path(source) for source in sources]
    if missing := [path for path in paths if not path.exists()]:
        raise InputError(f"{some(missing)}: no such file or folder.")
    if all(path.is_file() for path in paths):
        wells = well_files(paths[0]) if len(paths) == 1 else wells_of(paths)
        return {paths[0].absolute().parent.name: lambda: wells}
    folders: dict[Path, Path] = {}
    for path in paths:
        inner = [] if path.is_file() or holds_wells(path) else sorted(path.iterdir())
        for folder in list(filter(holds_wells, inner)) or [path]:
            folders.setdefault(folder.resolve(), folder)
    names = [folder.name for folder in folders]
    if len(set(names)) < len(names):  # As in PLATE1/lxb and PLATE2/lxb.
        names = [f"{folder.parent.name}_{folder.name}" for folder in folders]
    if len(set(names)) < len(names):
        raise InputError(f"plates need folders with different names: {some(folders.values())}.")
    return {n: partial(well_files, f) for n, f in zip(names, folders.values(), strict=True)}


def barcode_map(options: Options, wells: Wells) -> pd.DataFrame:
    """The map that the options name, or else the one in the plate's folder or beside it."""
    folder = next(iter(wells.values())).absolute().parent
    near = (path for path in (folder / MAP_FILE, folder.parent / MAP_FILE) if path.is_file())
    if (source := options["map"] if "map" in options else next(near, None)) is None:
        raise InputError(
            "the beads need a barcode map: give --map FILE, a table with the columns barcode_id, "
            "gene_id and high_prop, or the assay's .chip file."
        )
    if isinstance(source, pd.DataFrame) or not Path(source).is_file():
        return read_barcode_map(source)
    return _parsed_map(Path(source), file_digest(Path(source)))


@lru_cache(maxsize=1)
def _parsed_map(path: Path, content: str) -> pd.DataFrame:
    """Plates share a map, and parsing it takes a twentieth of a plate's time."""
    return read_barcode_map(path)


def deliver(
    predict: Callable[[Plate], Prediction],
    sources: Sequence[Any],
    out: Path | None,
    options: Options,
    provenance: Mapping[str, Any],
) -> Prediction:
    """One plate's prediction. Several that are written to `out` give a summary, a row a plate."""
    in_folder = out is not None and (out.is_dir() or not out.suffix)
    if out is not None and not in_folder and out.suffix.lower() not in files.GCT_ENDINGS:
        check_writable(out)
    job = partial(_deliver_one, predict, options, provenance)
    if len(sources) == 1 and isinstance(sources[0], Plate):
        return job("plate", sources[0], out / "plate.gct" if out and in_folder else out)
    plates = plates_in(sources)
    if len(plates) == 1:
        [(name, wells)] = plates.items()
        return job(name, wells(), out / f"{name}.gct" if out and in_folder else out)
    if "calibrators" in options:
        raise InputError("calibrators belong to one plate: predict each plate in a call of its own")
    if out is None:
        parts = [_named(job(name, wells(), None), name) for name, wells in plates.items()]
        return Prediction.joined(parts)

    summaries, failures = {}, []
    for number, (name, wells) in enumerate(plates.items(), 1):
        path = out / f"{name}.gct" if in_folder else beside(out, name)
        try:
            found = wells()
            done = _finished(path, _fingerprint(found, options, provenance))
            log.info("%s (%d of %d)%s", name, number, len(plates), ": done before" * bool(done))
            summaries[name] = done or _summary(job(name, found, path))
        except InputError as error:
            failures.append(f"{name}: {error}")
    if failures:
        raise InputError(
            "\n".join(failures) + f"\n{len(failures)} of {len(plates)} plates failed. The others "
            "are written, and the same command will not repeat them."
        )
    return Prediction(pd.DataFrame.from_dict(summaries, orient="index"))


def write(prediction: Prediction, path: Path, layout: pd.DataFrame | None = None) -> list[Path]:
    """Write the values to `path` and all else beside them. Gives the files."""
    quantiles = {f"q{level * 100:g}": frame for level, frame in prediction.quantiles.items()}
    parts = {"errors": prediction.errors, **quantiles, **prediction.tables}
    written = [path, beside(path, "flags", ".tsv")]
    for name, frame in parts.items():
        if frame is not None and name in (*_MATRICES, *quantiles):
            files.write_matrix(frame, target := beside(path, name), layout)
            written.append(target)
        elif frame is not None:
            write_table(frame, target := beside(path, name, ".tsv"))
            written.append(target)
    flags = pd.DataFrame() if prediction.flags is None else prediction.flags
    wells, genes = np.nonzero(flags.to_numpy() != "")
    listed = {"well": flags.index[wells], "gene": flags.columns[genes]}
    listed["flag"] = flags.to_numpy()[wells, genes]
    write_table(pd.DataFrame(listed), written[1], index=False)
    files.write_matrix(prediction.values, path, layout)
    return written


def _deliver_one(
    predict: Callable[[Plate], Prediction],
    options: Options,
    provenance: Mapping[str, Any],
    name: str,
    wells: Wells | Plate,
    path: Path | None,
) -> Prediction:
    if isinstance(wells, Plate):
        nothing = pd.DataFrame(index=wells.samples)
        scan, fingerprint = Scan(wells, nothing, nothing, nothing, {}), ""
    else:
        fingerprint = _fingerprint(wells, options, provenance)
        scan = scan_wells(wells, barcode_map(options, wells))
    plate, layout = scan.plate, None
    if "plate_map" in options:
        layout = files.layout_of(options["plate_map"], name, plate.samples)
    calibrators = _calibrators(scan, options)

    prediction, counts = predict(plate), plate.frame(plate.counts, plate.counts)
    if options.get("lone_genes"):
        counts = counts.join(scan.lone_counts)
        values = prediction.values.join(scan.lone_genes)
        prediction = flagged(replace(prediction, values=values), counts)
    report = well_report(plate, prediction.values, calibrators)
    tables = {"counts": counts, "wells": report}
    for (status, reason), group in report[report["status"] != "ok"].groupby(["status", "reason"]):
        named = [scan.files[well].name if scan.files else well for well in group.index]
        log.warning("%s: %s wells (%s): %s", name, status, reason, some(named))
    if options.get("normalise"):
        usable = (report["status"] != "failed").to_numpy()
        tables |= _levels(name, prediction.values, usable, calibrators)
    prediction = replace(prediction, tables={**prediction.tables, **tables})
    summary = _summary(prediction)
    if summary["flagged_values"]:
        log.info("%s: %d values are flagged", name, summary["flagged_values"])
    if path is not None:
        record = beside(path, "provenance", ".json")
        earlier = _recorded(path).get("written", {})
        record.unlink(missing_ok=True)  # It vouches for the files, so it is written last.
        written = write(prediction, path, layout)
        for stale in {beside(path, part) for part in _MATRICES} - set(written):
            if stale.name in earlier:
                stale.unlink(missing_ok=True)
        facts = {"format_version": FORMAT_VERSION, "fingerprint": fingerprint}
        facts |= {"written": {file.name: file.stat().st_size for file in written}}
        facts |= {"summary": summary}
        write_text(record, json.dumps({**provenance, **facts}, indent=2) + "\n")
    return prediction


def _calibrators(scan: Scan, options: Options) -> Floats | None:
    """Linear intensities, wells x 10; None for a plate that has none."""
    table = scan.calibrators
    if (source := options.get("calibrators")) is not None:
        table = files.read_matrix(source)
        if table.shape[1] != len(CALIBRATORS) or not scan.plate.samples.isin(table.index).all():
            raise InputError(
                f"{label(source)}: expected ten calibrators, dimmest first, for every well; found "
                f"{table.shape[1]} for {some(table.index)}."
            )
        table = table.loc[scan.plate.samples]
    return table.to_numpy(np.float64) if table.shape[1] and table.notna().any().all() else None


def _levels(
    name: str, values: pd.DataFrame, usable: np.ndarray, calibrators: Floats | None
) -> dict[str, pd.DataFrame]:
    """The normalised levels, in which failed wells are empty and take no part."""
    logs = np.where(usable[:, None], normalise.log2(values.to_numpy()), np.nan)
    if calibrators is None:
        log.warning(
            "%s has no calibrator beads, so there is no LISS file and the other levels are on a "
            "typical plate's scale. Give --calibrators FILE if you have them.",
            name,
        )
        levels = {"qnorm": normalise.qnorm_uncalibrated(logs)}
    else:
        scaled = normalise.liss(logs, normalise.log2(calibrators))
        levels = {"liss": scaled, "qnorm": normalise.qnorm(scaled)}
    if usable.sum() < FEW_WELLS:
        log.warning("%s: z-scores from only %d usable wells are unreliable.", name, usable.sum())
    levels["zscore"] = normalise.robust_z(levels["qnorm"])
    return {key: pd.DataFrame(level, values.index, values.columns) for key, level in levels.items()}


def _fingerprint(wells: Wells, options: Options, provenance: Mapping[str, Any]) -> str:
    """A checksum of all that a plate's files depend on. Well files count by size and date."""
    stats = [(path.name, path.stat()) for path in wells.values() if path.exists()]
    layout = options.get("plate_map")
    return store.digest(
        [
            [(name, stat.st_size, stat.st_mtime_ns) for name, stat in stats],
            barcode_map(options, wells),
            read_table(layout, numeric=False, ids=False) if layout is not None else None,
            [bool(options.get(flag)) for flag in ("normalise", "lone_genes")],
            dict(provenance),
        ]
    )


def _recorded(path: Path) -> dict[str, Any]:
    """What the provenance beside `path` says, if this version wrote it."""
    try:
        facts = dict(json.loads(beside(path, "provenance", ".json").read_text(encoding="utf-8")))
    except (OSError, ValueError, TypeError):
        return {}
    return facts if facts.get("format_version") == FORMAT_VERSION else {}


def _finished(path: Path, fingerprint: str) -> dict[str, int] | None:
    """The summary of a plate whose files are all there and up to date."""
    if (facts := _recorded(path)).get("fingerprint") != fingerprint:
        return None
    sizes = {path.with_name(name): size for name, size in facts["written"].items()}
    whole = all(file.is_file() and file.stat().st_size == size for file, size in sizes.items())
    return dict(facts["summary"]) if whole else None


def _summary(prediction: Prediction) -> dict[str, int]:
    status, flags = prediction.tables["wells"]["status"], prediction.flags
    return {
        "wells": len(status),
        "failed_wells": int((status == "failed").sum()),
        "flagged_values": 0 if flags is None else int((flags.to_numpy() != "").sum()),
    }


def _named(prediction: Prediction, plate: str) -> Prediction:
    """The prediction with wells named `PLATE:A03`, and with flags even if all are empty."""
    if prediction.flags is None:
        values = prediction.values
        prediction = replace(prediction, flags=pd.DataFrame("", values.index, values.columns))
    return prediction.mapped(lambda frame: frame.rename(index=lambda well: f"{plate}:{well}"))
