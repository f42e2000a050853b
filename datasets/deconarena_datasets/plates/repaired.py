"""Real beads paired anew: the contest's ten public wells, and a row of LINCS plate REP.A028."""

from dataclasses import replace

from deconarena import Split, Training
from deconarena.formats.beads import wells_of
from deconarena.formats.plate_maps import read_barcode_map
from deconarena.tasks.dpeak.plate import Plate
from deconarena.tasks.dpeak.read import scan_wells
from deconarena.tasks.dpeak.repair import cut_clouds, pair_clouds, repair_plate
from deconarena.tasks.dpeak.simulate import simulate_plate
from deconarena_datasets import catalogue
from deconarena_datasets.plates import BARCODE_MAP, CONTEST_WELLS, LINCS_WELLS

_TRAINING_WELLS = 8  # Of REP.A028's 24; the rest are the holdout.
_PAIRINGS = 4  # Of the training clouds, so that a learner meets each at several separations.
_SHOWN_BEADS = 58  # The median for a barcode of the test plate.


def plates(*, seed: int = 0) -> list[Split]:
    """Test on DPK.CP001, from which nothing is learned. `seed` draws the pairs and the beads shown.

    The real training beads are few and sparser than the test's, so a simulated plate joins them.
    """
    contest, lincs = _plate(CONTEST_WELLS), _plate(LINCS_WELLS)
    seen = lincs.take(range(_TRAINING_WELLS))
    clouds = cut_clouds(seen)
    cohorts = [
        replace(pair_clouds(clouds, seen.samples, [seed, n]), name=f"train{n}", study="REP.A028")
        for n in range(1, _PAIRINGS + 1)
    ]
    simulated = simulate_plate(wells=24, beads=_SHOWN_BEADS, seed=[seed, 0]).cohort("exact")
    train = Training([*cohorts, replace(simulated, name="simulated", study="simulated plate")])
    unseen = lincs.take(range(_TRAINING_WELLS, len(lincs.samples)))
    return [
        Split(role, train, replace(repair_plate(plate, seed), name=role, study=study), role)
        for role, plate, study in (("test", contest, "DPK.CP001"), ("holdout", unseen, "REP.A028"))
    ]


def _plate(folder: str) -> Plate:
    wells = wells_of([download.fetch() for download in catalogue.files(folder)])
    return scan_wells(wells, read_barcode_map(catalogue.file(BARCODE_MAP).fetch())).plate
