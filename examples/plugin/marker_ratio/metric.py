"""The largest error in each cell type."""

from deconarena import per_target

worst_error = per_target(lambda truth, predicted: abs(truth - predicted).max())
