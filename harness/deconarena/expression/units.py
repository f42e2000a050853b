"""The unit and platform that expression values show, and whether they fit a declared unit."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deconarena.errors import InputError, some, unknown_name
from deconarena.expression.bulk import MILLION, UNITS, Bulk

#: Other names for a linear unit.
_ALIASES = {"fpkm": "linear", "rpkm": "linear"}
#: No logarithm of expression comes near this, and nearly every linear table passes it.
LOG_CEILING = 50
#: Of a whole transcriptome, the top gene is hundreds of times the mean, and its logarithm under 30.
_LOG_SKEW = 60
#: With fewer genes, a table is a panel whose range says too little to overrule its owner.
_TRANSCRIPTOME = 1000
#: TPM sums to a million less the genes that were filtered out, give or take rounding.
_TPM_SUMS = (0.9 * MILLION, 1.01 * MILLION)
#: Z-scores and log ratios are about half negative, and rarely pass 4.
_CENTRED_NEGATIVE, _CENTRED_TOP = 0.3, 4
#: Sequencing leaves at least this share of genes at the lowest value; arrays have a noise floor.
_UNDETECTED = 0.01
_LOOKED_AT = 32


@dataclass(frozen=True)
class _Profile:
    """The range and sum of each sample, and a few samples in full."""

    low: NDArray[Any]
    high: NDArray[Any]
    sums: NDArray[Any]
    few: NDArray[Any]
    #: The share of whole numbers among those that are not zero.
    whole: float

    @property
    def per_million(self) -> bool:
        return _per_million(self.sums)

    @property
    def logged(self) -> bool:
        if self.high.max() > LOG_CEILING or self.whole == 1:
            return False
        if self.low.min() < 0:
            return True
        shares = np.allclose(self.sums, 1, rtol=0.01) or np.allclose(self.sums, 100, rtol=0.001)
        return not shares and np.median(self.high / self.sums) * self.few.shape[1] < _LOG_SKEW


def known_unit(unit: str | None) -> str | None:
    """`unit` under its own name, from any case."""
    name = None if unit is None else _ALIASES.get(unit.lower(), unit.lower())
    if name is not None and name not in UNITS:
        raise unknown_name("unit", name, [*UNITS, *_ALIASES])
    return name


def with_unit(place: str, bulk: Bulk, declared: str | None) -> tuple[Bulk, str]:
    """`bulk` with the unit and platform that its values show, and those in words.

    Refuses values that contradict the `declared` unit, or that no method could use.
    """
    profile = _profile(bulk.values)
    _check_samples(place, bulk, profile)
    if declared and (cause := _contradiction(declared, profile)):
        raise InputError(
            f"{place}: the unit is given as {declared}, but {cause}. "
            "Correct the unit, or leave it out to have it inferred."
        )
    source = "as given" if declared else "inferred"
    if declared == "log2" or (not declared and profile.logged):
        bulk, words = _as_log2(place, bulk, profile)
        return bulk, f"{words} ({source}), {bulk.platform}"
    if profile.low.min() < 0:
        sample = int(profile.low.argmin())
        gene = bulk.genes[bulk.values[sample].argmin()]
        raise InputError(
            f'{place}: {gene} is {profile.low.min():g} in sample "{bulk.samples[sample]}", but '
            "linear expression is never negative. Give values that are not centred, "
            "batch-corrected or background-subtracted, or set the negative ones to 0."
        )
    # Quantifiers share out only the ambiguous reads, so most estimated counts are whole too.
    counted = profile.whole > 0.5 and not (profile.whole < 1 and profile.per_million)
    floor = profile.low.min() > 0 and bulk.gene_kind == "probe"
    floor |= not counted and profile.low.min() >= 1 and len(bulk.genes) >= _TRANSCRIPTOME
    inferred = "tpm" if profile.per_million and not counted else "linear"
    unit = declared or ("counts" if counted and not floor else inferred)
    platform = "array" if floor and unit == "linear" else "rna-seq"
    return replace(bulk, unit=unit, platform=platform), f"{unit} ({source}), {platform}"


def _profile(values: NDArray[Any]) -> _Profile:
    few = values[:: len(values) // _LOOKED_AT + 1].astype(float)
    whole = ((few == np.rint(few)) & (few != 0)).sum() / ((few != 0).sum() or 1)
    sums = values.sum(axis=1, dtype=float)
    return _Profile(values.min(axis=1), values.max(axis=1), sums, few, float(whole))


def _per_million(sums: NDArray[Any]) -> bool:
    return bool(((sums > _TPM_SUMS[0]) & (sums < _TPM_SUMS[1])).all())


def _check_samples(place: str, bulk: Bulk, profile: _Profile) -> None:
    if (empty := (profile.low == 0) & (profile.high == 0)).any():
        raise InputError(
            f"{place}: every value is 0 in {some(bulk.samples[empty])}. Remove empty samples."
        )
    if len(bulk.genes) >= _TRANSCRIPTOME and profile.high.max() > LOG_CEILING**2:
        small = np.flatnonzero(profile.high <= LOG_CEILING)
        if logged := [row for row in small if _profile(bulk.values[[row]]).logged]:
            raise InputError(
                f"{place}: the values look like logarithms in {some(bulk.samples[logged])} but "
                f"reach {profile.high.max():,.0f} in {bulk.samples[profile.high.argmax()]}. "
                "Put all samples on one scale."
            )


def _contradiction(unit: str, profile: _Profile) -> str | None:
    high = profile.high.max()
    if unit == "log2":
        return f"values reach {high:,.0f}, too high for a logarithm" if high > LOG_CEILING else None
    if profile.logged and (unit == "counts" or profile.few.shape[1] >= _TRANSCRIPTOME):
        return f"values reach only {high:.1f} and look like logarithms"
    if unit == "counts" and profile.whole < 0.5 and profile.per_million:
        return "values have decimals and each sample sums to a million, like TPM"
    if unit in ("tpm", "cpm"):
        # Normalising by effective library size moves the sums of CPM, but not twofold.
        if np.median(profile.sums) > 2 * MILLION:
            return f"samples sum to about {np.median(profile.sums):,.0f}, not a million"
        if (
            profile.whole == 1
            and not profile.per_million
            and profile.few.shape[1] >= _TRANSCRIPTOME
        ):
            return "values are whole numbers that do not sum to a million, like counts"
    return None


def _as_log2(place: str, bulk: Bulk, profile: _Profile) -> tuple[Bulk, str]:
    few = profile.few
    if (few < 0).mean() > _CENTRED_NEGATIVE and np.quantile(few, 0.99) < _CENTRED_TOP:
        raise InputError(
            f"{place}: {(few < 0).mean():.0%} of the values are negative, like z-scores or log "
            "ratios, which have lost the levels of the genes. Give values that are not centred."
        )
    bulk = replace(bulk, unit="log2", platform="rna-seq")
    if profile.low.min() >= 0:
        # Only the true base brings the samples back to a million.
        for base, name in ((2, "log2"), (np.e, "ln"), (10, "log10")):
            if _per_million((base**few - 1).sum(axis=1)):
                values = bulk.values if base == 2 else bulk.values * float(np.log2(base))
                return replace(bulk, values=values), f"{name}(TPM + 1)"
    if profile.low.min() == 0:
        return bulk, "log2(x + 1)"
    if profile.low.min() < 0 and (few == few.min(axis=1, keepdims=True)).mean() > _UNDETECTED:
        return replace(bulk, values=np.logaddexp2(bulk.values, 0)), "log2(x)"
    return replace(bulk, platform="array"), "log2"
