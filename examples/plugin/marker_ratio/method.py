"""Fractions from marker genes."""

import pandas as pd

from deconarena import Bulk, Train


class MarkerRatio:
    def __init__(self, *, markers: int = 20) -> None:
        self.markers = markers

    def fit(self, train: Train) -> None:
        profiles = train.reference.profiles()
        specificity = profiles / (profiles.sum() + profiles.to_numpy().mean())
        self.levels = {
            kind: profiles.loc[kind, specificity.loc[kind].nlargest(self.markers).index]
            for kind in profiles.index
        }

    def predict(self, bulk: Bulk) -> pd.DataFrame:
        expression = bulk.frame()
        amounts = pd.DataFrame(
            {
                kind: (expression.reindex(columns=levels.index) / levels).median(axis=1)
                for kind, levels in self.levels.items()
            }
        )
        return amounts.div(amounts.sum(axis=1), axis=0)
