"""A method that knows nothing of deconarena: least_squares.py BULK PROFILES OUT RIDGE."""

import sys

import numpy as np
import pandas as pd

bulk, profiles = (pd.read_csv(path, sep="\t", index_col=0) for path in sys.argv[1:3])
genes = bulk.index.intersection(profiles.index[profiles.any(axis=1)])
level = profiles.loc[genes].max(axis=1)
x, y = (table.loc[genes].div(level, axis=0).to_numpy() for table in (profiles, bulk))
ridge = float(sys.argv[4]) * np.eye(x.shape[1])
amounts = np.linalg.solve(x.T @ x + ridge, x.T @ y).clip(min=0)
fractions = pd.DataFrame(amounts / amounts.sum(axis=0), profiles.columns, bulk.columns)
fractions.to_csv(sys.argv[3], sep="\t")
