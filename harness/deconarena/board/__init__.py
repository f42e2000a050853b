"""Pure functions of predictions and truth: scores, ranks, audits, ensembles, gate and report."""
