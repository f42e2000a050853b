"""The tree along which cell types are pooled."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from deconarena.errors import InputError

OTHER = "Other"


@dataclass(frozen=True)
class Lineage:
    """Cell types and their parents. A label that is not in it stands only for itself.

    Attributes:
        minor: types that count towards their parent, but that the parent is complete without.
    """

    parents: Mapping[str, str]
    minor: frozenset[str] = frozenset()

    def extended(self, children: Mapping[str, Sequence[str]]) -> Lineage:
        """This tree with a user's own `{parent: [children]}`, which replace the known ones."""
        kept = {child: parent for child, parent in self.parents.items() if parent not in children}
        added = {child: parent for parent, names in children.items() for child in names}
        tree = Lineage(kept | added, self.minor - added.keys())
        for child in added:
            tree.ancestry(child)
        return tree

    def ancestry(self, label: str) -> list[str]:
        """The label, its parent, and so on to the root."""
        line = [label]
        while line[-1] in self.parents:
            if self.parents[line[-1]] in line:
                raise InputError(f'the lineage has a loop: "{line[-1]}" descends from itself')
            line.append(self.parents[line[-1]])
        return line

    def pooling(self, labels: Collection[str], targets: Collection[str]) -> dict[str, str]:
        """Each label's nearest ancestor among `targets`, or the label itself if it has none."""
        return {
            label: next((name for name in self.ancestry(label) if name in targets), label)
            for label in labels
        }

    def parts(self, target: str, columns: Collection[str]) -> list[str]:
        """The columns that add up to `target`; none if they cover only some of it.

        A column beside all its main children is their total. Beside only some, as `CD4 T` beside
        `Treg`, it is the rest.
        """
        children = [child for child, parent in self.parents.items() if parent == target]
        found = {child: self.parts(child, columns) for child in children}
        main = [child for child in children if child not in self.minor]
        covered = all(found[child] for child in main) and (bool(main) or target not in columns)
        below = [column for parts in found.values() for column in parts]
        if target in columns:
            return [target] if covered else [target, *below]
        return below if covered else []

    def roll_up(
        self, frame: pd.DataFrame, targets: Sequence[str], *, scores: bool = False
    ) -> pd.DataFrame:
        """Samples x those `targets` that the frame's columns cover. A missing part stays missing.

        With `scores`, a target that has its own column takes that alone.
        """
        place = {name: number for number, name in enumerate(frame.columns)}
        parts = {t: [t] if scores and t in place else self.parts(t, place) for t in targets}
        chosen = {target: [place[n] for n in names] for target, names in parts.items() if names}
        values = frame.to_numpy(np.float64)
        pooled = np.empty((len(frame), len(chosen)))
        for number, columns in enumerate(chosen.values()):
            pooled[:, number] = values[:, columns].sum(axis=1)
        return pd.DataFrame(pooled, frame.index, list(chosen), copy=False)


def _tree(main: Mapping[str, Sequence[str]], minor: Mapping[str, Sequence[str]]) -> Lineage:
    pairs = [*main.items(), *minor.items()]
    parents = {child: parent for parent, children in pairs for child in children}
    return Lineage(parents, frozenset(child for names in minor.values() for child in names))


#: The built-in vocabulary. Macrophages count as monocytes, since flow cytometry of blood has no
#: gate for them and methods made for tumours put blood monocytes there.
BLOOD = _tree(
    main={
        "Lymphocyte": ["B", "T", "NK"],
        "T": ["CD4 T", "CD8 T"],
        "B": ["Naive B", "Memory B"],
        "CD4 T": ["Naive CD4 T", "Memory CD4 T"],
        "CD8 T": ["Naive CD8 T", "Memory CD8 T"],
        "Myeloid": ["Monocyte"],
        "Monocyte": ["Classical monocyte", "Non-classical monocyte"],
        "Macrophage": ["M1 macrophage", "M2 macrophage"],
        "DC": ["mDC"],
    },
    minor={
        "T": ["Gamma-delta T", "MAIT"],
        "B": ["Plasmablast", "Plasma cell"],
        "CD4 T": ["Treg", "Tfh"],
        "Myeloid": ["DC", "Neutrophil", "Basophil", "Eosinophil", "Mast cell"],
        "Monocyte": ["Intermediate monocyte", "Macrophage"],
        "Macrophage": ["M0 macrophage"],
        "DC": ["pDC"],
    },
)
