"""The training loop that all the networks share."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.optim.adam import adam

from deconarena import InputError, UnmetNeedError
from deconarena_methods.fractions.networks.features import Array
from deconarena_methods.fractions.networks.settings import Schedule

#: The fewest steps in an epoch, so that a small cohort is not left untrained.
FEWEST_STEPS = 20
#: Weights from which a step is long enough to share between threads.
THREADED_FROM = 500_000


@contextmanager
def seeded(device: str, seed: int) -> Iterator[torch.device]:
    """The device to train on, with torch's generators seeded and afterwards put back."""
    gpus = torch.cuda.device_count() if device != "cpu" and torch.cuda.is_available() else 0
    if device == "auto":
        device = "cuda" if gpus else "cpu"
    if device != "cpu" and int(device.partition(":")[2] or 0) >= gpus:
        raise UnmetNeedError(f"device={device} needs that GPU, and torch finds {gpus}")
    chosen = torch.device(device)
    with torch.random.fork_rng([] if device == "cpu" else [chosen]):
        torch.default_generator.manual_seed(seed)
        if device != "cpu":
            with torch.cuda.device(chosen):
                torch.cuda.manual_seed(seed)
        yield chosen


@contextmanager
def _threads_for(parameters: list[Tensor]) -> Iterator[None]:
    """One thread for a small network. More gain nothing, and on a busy machine lose tenfold."""
    threads = torch.get_num_threads()
    if sum(parameter.numel() for parameter in parameters) < THREADED_FROM:
        torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def train(
    network: torch.nn.Module,
    loss: Callable[[Tensor, int], Tensor],
    weight: Array,
    schedule: Schedule,
    rng: np.random.Generator,
    held_out: Callable[[], Tensor] | None = None,
) -> pd.DataFrame:
    """Minimise `loss(rows, epoch)` over batches drawn with the chances in `weight`.

    Returns each epoch's mean `training` loss and, if it is given, the `held_out` loss after it.
    """
    parameters: list[Tensor] = list(network.parameters())
    device = parameters[0].device
    # torch.optim.Adam would spend two seconds importing torch's compiler, so its state is here.
    first, second = ([torch.zeros_like(p) for p in parameters] for _ in range(2))
    counts = [torch.zeros((), device=device) for _ in parameters]
    batch = min(schedule.batch, len(weight))
    steps = max(FEWEST_STEPS, math.ceil(len(weight) / batch))
    curves = []
    with _threads_for(parameters):
        for epoch in range(schedule.epochs):
            network.train()
            total = torch.zeros((), device=device)
            batches = torch.as_tensor(_batches(weight, steps, batch, rng), device=device)
            for step, rows in enumerate(batches):
                value = loss(rows, epoch)
                gradients = [g.contiguous() for g in torch.autograd.grad(value, parameters)]
                rate = schedule.rate((epoch + (step + 0.5) / steps) / schedule.epochs)
                with torch.no_grad():
                    adam(
                        *(parameters, gradients, first, second, [], counts),
                        fused=True,
                        amsgrad=False,
                        beta1=0.9,
                        beta2=0.999,
                        lr=rate,
                        weight_decay=0.0,
                        eps=1e-8,
                        maximize=False,
                    )
                    total += value
            network.eval()
            curves.append({"training": float(total) / steps})
            if not math.isfinite(curves[-1]["training"]):
                raise InputError(f"training diverged in epoch {epoch + 1}. Lower learning_rate.")
            if held_out is not None:
                with torch.no_grad():
                    curves[-1]["held_out"] = float(held_out())
    return pd.DataFrame(curves, pd.RangeIndex(1, schedule.epochs + 1, name="epoch"))


def _batches(weight: Array, steps: int, batch: int, rng: np.random.Generator) -> Array:
    """Steps x batch rows, each row as often as its weight says, to the nearest whole time."""
    if batch == len(weight) and np.ptp(weight) == 0:
        return np.tile(np.arange(batch), (steps, 1))
    places = (np.arange(steps * batch) + rng.random()) / (steps * batch)
    rows = np.searchsorted(weight.cumsum()[:-1], places)
    return rng.permutation(rows).reshape(steps, batch)
