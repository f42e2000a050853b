"""Expression data: units, gene ids, cell-type lineage, normalisation and feature selection."""
