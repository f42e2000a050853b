"""The contest's plates, from the user's own download."""

from dataclasses import replace
from pathlib import Path

from deconarena import Cohort, InputError, Split, Training, UnmetNeedError
from deconarena.formats.beads import holds_wells
from deconarena.tasks.dpeak.batch import MAP_FILE
from deconarena.tasks.dpeak.rules import DpeakRules

_TRUTH = "_DECONV_UNI"
_TRAINING, _HOLDOUT = ("DPK.CP001", "LITMUS.KD017"), ("DPK.CP003", "LITMUS.KD019")


def plates(*, folder: str = "", map: str = "", plate_map: str = "") -> list[Split]:
    """Every plate under `folder` that has a folder of wells and a `PLATE_DECONV_UNI.gct`.

    The contest's training plates train, its holdout plates are the holdout, and any other is a
    test plate. Where there is no other, each training plate is scored after training on the rest.
    """
    root = Path(folder).expanduser()
    if not folder or not root.is_dir():
        raise UnmetNeedError(
            "l1000-contest needs your download of the contest's data (clue.io/data/CT): write "
            "l1000-contest[folder=PATH]" + (f". There is no folder {root}" if folder else "")
        )
    if not (barcodes := map or next(root.rglob(MAP_FILE), None)):
        raise InputError(f"{root}: no {MAP_FILE} in it. Name the barcode map with map=FILE.")
    options = {"map": barcodes} | ({"plate_map": plate_map} if plate_map else {})
    cohorts: dict[str, Cohort] = {}
    for truth in sorted([*root.rglob(f"*{_TRUTH}*.gct"), *root.rglob(f"*{_TRUTH}*.gctx")]):
        name = truth.name.partition(_TRUTH)[0]
        if name and name not in cohorts:
            if (wells := next(filter(holds_wells, root.rglob(name)), None)) is None:
                raise InputError(f"{truth}: no folder {name} of well files under {root}.")
            cohort = DpeakRules().read_cohort({**options, "mixtures": wells, "truth": truth})
            cohorts[name] = replace(cohort, name=name, study=name)
    if not cohorts:
        raise InputError(f"{root}: no truth in it. Expected files such as PLATE{_TRUTH}.gct.")

    training = [name for name in cohorts if name.startswith(_TRAINING)]
    holdout = [name for name in cohorts if name.startswith(_HOLDOUT)]
    tested = [name for name in cohorts if name not in (*training, *holdout)] or training
    return [
        Split(
            name, Training([cohorts[n] for n in training if n != name]), cohorts[name], role, name
        )
        for role, names in (("test", tested), ("holdout", holdout))
        for name in names
    ]
