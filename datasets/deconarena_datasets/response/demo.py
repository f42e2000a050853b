"""A small simulated response dataset that needs no download."""

from dataclasses import replace

from deconarena import Split, Training
from deconarena.tasks.response.simulate import simulate_patients


def demo_response(*, effect: float = 0.25) -> list[Split]:
    """Two cohorts from different laboratories. `effect` is the planted log2 difference."""
    train = simulate_patients(60, effect=effect, seed=1, name="train")
    test = simulate_patients(80, effect=effect, seed=2, name="test")
    return [Split("test", Training([replace(train, study="demo-response-train")]), test)]
