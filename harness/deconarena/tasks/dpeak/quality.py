"""What the beads cannot support: flags on single values, and failed wells."""

from dataclasses import replace

import numpy as np
import pandas as pd

from deconarena.contract.data import Floats, Prediction
from deconarena.tasks.dpeak.normalise import badly_calibrated, known_median, log2
from deconarena.tasks.dpeak.plate import FEW_BEADS, Plate

#: With fewer beads, the low gene has none at all at least one time in five: no value is given.
FEWEST_BEADS = 5
_DARK = 2.5  # log2 under the plate's median well: ten times the usual spread of wells.
_SHORT = 0.5  # Of the median well's beads. The counts of whole wells vary by 2 to 11%.


def bead_flags(counts: np.ndarray) -> np.ndarray:
    """A flag for each bead count; empty where there are enough."""
    words = np.array(["no beads", "too few beads", "few beads", ""], dtype=object)
    return words[np.searchsorted([1, FEWEST_BEADS, FEW_BEADS], counts, side="right")]


def flagged(prediction: Prediction, counts: pd.DataFrame) -> Prediction:
    """Flag values with few beads behind them, and blank those with next to none."""
    values = prediction.values
    beads = counts.reindex_like(values).to_numpy()
    if not (few := beads < FEW_BEADS).any():
        return prediction
    words = np.full(values.shape, "", dtype=object)
    if prediction.flags is not None:
        words = prediction.flags.reindex_like(values).to_numpy(object, na_value="", copy=True)
    words[few] = bead_flags(beads[few])
    blank = pd.DataFrame(beads < FEWEST_BEADS, values.index, values.columns)
    blanked = replace(prediction, flags=None, tables={}).mapped(
        lambda frame: frame.mask(blank.reindex_like(frame).eq(True))
    )
    flags = pd.DataFrame(words, values.index, values.columns)
    return replace(blanked, flags=flags, tables=prediction.tables)


def well_report(plate: Plate, values: pd.DataFrame, calibrators: Floats | None) -> pd.DataFrame:
    """Each well's bead counts, brightness and `status`: `ok`, `doubtful` or `failed`, and why."""
    counts, levels = plate.counts, log2(values.to_numpy())
    beads, few = counts.sum(axis=1), (counts < FEW_BEADS).sum(axis=1)
    brightness = known_median(levels, axis=1)
    faults = {
        "no beads": beads == 0,
        "few beads on most barcodes": 2 * few > counts.shape[1],
        "dark": brightness < known_median(brightness) - _DARK,
    }
    if calibrators is not None:
        faults["calibration"] = badly_calibrated(levels, log2(calibrators))
    failed = np.any(list(faults.values()), axis=0)
    short = beads < _SHORT * np.median(beads)
    reasons = [*faults, "under half the usual beads; its file may be truncated"]
    return pd.DataFrame(
        {
            "status": np.select([failed, short], ["failed", "doubtful"], "ok"),
            "reason": np.select([*faults.values(), short], reasons, ""),
            "beads": beads,
            "barcodes_with_few_beads": few,
            "median_log2": brightness.round(2),
        },
        index=plate.samples.rename("well"),
    )
