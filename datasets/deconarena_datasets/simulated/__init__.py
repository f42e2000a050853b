"""Simulated datasets: the offline demos, and pseudo-bulk of real cells."""

from deconarena import Dataset, hookimpl


@hookimpl
def deconarena_datasets() -> list[Dataset]:
    return [
        Dataset(
            f"demo-{name}",
            task="fractions",
            load=f"{__name__}.demo:{name}",
            description=description,
            simulated=True,
        )
        for name, description in {
            "even": "Simulated: mixtures of made-up cells from unseen donors",
            "noisy": "Simulated: the same, with varied donors and a bias in every gene",
        }.items()
    ]
