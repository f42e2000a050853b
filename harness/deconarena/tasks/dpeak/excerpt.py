"""The beads of one barcode, which a run keeps so that its report can draw the peaks."""

from typing import Any

import numpy as np

from deconarena.tasks.dpeak.plate import FEW_BEADS, Plate

_WELLS = 3


def excerpt(plate: Plate) -> dict[str, Any]:
    """A typical barcode, chosen by its beads alone: that of median spread, in wells of median size.

    Empty if no barcode has enough beads.
    """
    counts, starts = plate.counts, plate.offsets[:-1].reshape(plate.shape)
    wells = np.argsort(counts.sum(axis=1), kind="stable")
    wells = np.sort(wells[max(0, (len(wells) - _WELLS) // 2) :][:_WELLS])
    usable = np.flatnonzero((counts[wells] >= FEW_BEADS).all(axis=0))
    if not len(usable):
        return {}
    cells = np.ix_(wells, usable)
    low, high = (plate.intensities[starts[cells] + counts[cells] * n // 6] + 1.0 for n in (1, 5))
    barcode = usable[np.argsort(np.log(high / low).mean(axis=0), kind="stable")[len(usable) // 2]]
    return {
        "barcode": int(plate.barcodes[barcode]),
        "genes": [str(plate.high_genes[barcode]), str(plate.low_genes[barcode])],
        "beads": {str(plate.samples[w]): plate.beads(w, barcode).tolist() for w in wells},
    }
