"""Training one dense network, and reducing it to plain layers."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from deconarena_methods.fractions.networks import losses
from deconarena_methods.fractions.networks.examples import Examples
from deconarena_methods.fractions.networks.features import Array
from deconarena_methods.fractions.networks.settings import Schedule
from deconarena_methods.fractions.networks.training import train

if TYPE_CHECKING:
    from deconarena_methods.fractions.networks.dense import Shape


def dense_network(shape: Shape, genes: int, outputs: int) -> nn.Sequential:
    """The layers up to the output's activation. It starts by giving every type the same share."""
    network = nn.Sequential()
    sizes = (genes, *shape.widths)
    for before, width, rate in zip(sizes[:-1], shape.widths, shape.dropout, strict=True):
        network.append(nn.Linear(before, width))
        if shape.batch_norm:
            network.append(nn.BatchNorm1d(width))
        network.append(nn.ReLU())
        if rate:
            network.append(nn.Dropout(rate))
    last = nn.Linear(sizes[-1], outputs)
    nn.init.normal_(last.weight, std=0.1 / last.in_features)
    nn.init.constant_(last.bias, 1 / outputs)
    return network.append(last)


def plain_layers(network: nn.Sequential) -> list[tuple[Array, Array]]:
    """Each linear layer's weights and bias, with the batch normalisation after it folded in."""
    layers: list[tuple[Tensor, Tensor]] = []
    for module in network:
        if isinstance(module, nn.Linear):
            layers.append((module.weight, module.bias))
        elif isinstance(module, nn.BatchNorm1d):
            state, (weights, bias) = module.state_dict(), layers.pop()
            gain = state["weight"] / (state["running_var"] + module.eps).sqrt()
            shifted = (bias - state["running_mean"]) * gain + state["bias"]
            layers.append((weights * gain[:, None], shifted))
    return [(w.detach().cpu().numpy(), b.detach().cpu().numpy()) for w, b in layers]


def fit_dense(
    examples: Examples,
    shape: Shape,
    loss: str,
    alpha: float,
    schedule: Schedule,
    device: torch.device,
    rng: np.random.Generator,
) -> tuple[list[tuple[Array, Array]], pd.Series]:
    """The trained network's plain layers, and its loss by epoch."""
    x, y, measured = (
        torch.as_tensor(array, dtype=torch.float32, device=device)
        for array in (examples.x, np.nan_to_num(examples.y), ~np.isnan(examples.y))
    )
    network = dense_network(shape, x.shape[1], y.shape[1]).to(device)

    def batch_loss(rows: Tensor, epoch: int) -> Tensor:
        outputs, truth, weight = network(x[rows]), y[rows], measured[rows]
        if loss == "kl":
            # The form for measures that need not sum to one, since some types may be missing.
            logs = outputs.log_softmax(dim=1)
            terms = torch.xlogy(truth, truth) - truth * logs - truth + logs.exp()
            return losses.mean(terms, weight).sum()
        estimate = outputs.softmax(dim=1) if shape.output == "softmax" else outputs
        if loss in ("l1", "mse"):
            power = 1 if loss == "l1" else 2
            return losses.mean((truth - estimate).abs() ** power, weight).mean()
        share = {"rmse": 0.0, "correlation": 1.0, "combined": alpha}[loss]
        return losses.combined(truth, estimate, weight, share).mean()

    curves = train(network, batch_loss, examples.weight, schedule, rng)
    return plain_layers(network), curves["training"]
