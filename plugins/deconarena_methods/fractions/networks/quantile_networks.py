"""NNICE's networks, one for each cell type and quantile, trained side by side."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from deconarena_methods.fractions.networks import losses
from deconarena_methods.fractions.networks.calibration import QUANTILES
from deconarena_methods.fractions.networks.features import Array
from deconarena_methods.fractions.networks.settings import Schedule
from deconarena_methods.fractions.networks.training import train

OUTPUT_PENALTY = 1e-4  # the paper's L2 penalty on the output layer's weights
START = 0.1  # the spread of the first weights, where they may not be zero


class LinearNetworks(nn.Module):
    """Independent networks of `genes` inputs, `hidden` linear units and one linear output.

    Two linear layers are one, so they are multiplied out before a batch meets them. With no hidden
    units that product is itself the parameter: the same functions, at a 300th of the cost.
    """

    def __init__(self, networks: int, genes: int, hidden: int) -> None:
        super().__init__()
        self.hidden = hidden
        self.bias = nn.Parameter(torch.zeros(networks))
        if hidden:
            self.first = _glorot((networks, hidden, genes), genes + hidden)
            self.first_bias = nn.Parameter(torch.zeros(networks, hidden))
            self.second = _glorot((networks, hidden), hidden + 1)
        else:
            self.product = nn.Parameter(torch.zeros(networks, genes))

    def collapsed(self) -> tuple[Tensor, Tensor]:
        """The weights (networks x genes) and biases of the equal single layer."""
        if not self.hidden:
            return self.product, self.bias
        weights = torch.bmm(self.second[:, None], self.first)[:, 0]
        return weights, (self.first_bias * self.second).sum(1) + self.bias.clamp(min=0)


def _glorot(shape: tuple[int, ...], fans: int) -> nn.Parameter:
    """Keras's default initial weights."""
    limit = math.sqrt(6 / fans)
    return nn.Parameter(torch.empty(shape).uniform_(-limit, limit))


def fit_networks(
    x: Array,
    y: Array,
    learns: Array,
    weight: Array,
    *,
    alpha: float | None,
    penalties: Sequence[float],
    hidden: int,
    schedule: Schedule,
    device: torch.device,
    rng: np.random.Generator,
) -> tuple[Array, Array, pd.DataFrame]:
    """Weights (models x types x quantiles x genes), their biases, and the training curves.

    Args:
        x, y: rows x genes, and rows x types with NaN where a type was not measured.
        learns: rows x models; false where a row is held out of a model.
        weight: each row's chance of being drawn.
        alpha: that of the published loss, or None for the tilted loss of each residual.
        penalties: each epoch's L2 penalty on the product of the layers. If any row is held out,
            the weights are those after the epoch with the least held-out loss.
    """
    shape = (learns.shape[1], y.shape[1], len(QUANTILES))

    def tensor(array: object) -> Tensor:
        return torch.as_tensor(np.asarray(array, np.float32), device=device)

    measured = ~np.isnan(y)
    used = tensor(learns[:, :, None] & measured[:, None, :])[..., None]
    unseen = tensor((~learns[:, :, None] & measured[:, None, :]) * weight[:, None, None])[..., None]
    inputs, truth, q = tensor(x), tensor(np.nan_to_num(y))[:, None, :, None], tensor(QUANTILES)
    # Outputs start at each type's mean and move in units of its spread.
    chance = used * tensor(weight)[:, None, None, None]
    centre = losses.mean(truth, chance)
    spread = losses.rmse(truth, centre, chance).clamp(min=1e-3)
    if alpha is not None:
        spread = torch.ones_like(spread)
    # With inputs of unit length, one learning rate suits any number of genes.
    gain = 1.0 if hidden else float((weight @ np.einsum("sg,sg->s", x, x) + 1e-12) ** -0.5)
    networks = LinearNetworks(math.prod(shape), x.shape[1], hidden)
    if alpha is not None and not hidden:
        # At a constant output the gradient of R is unbounded, and one such step stalls Adam.
        nn.init.normal_(networks.product, std=START)
    networks.to(device)

    # Each model centres the inputs on its own rows. About the mean of all rows, theirs lies
    # opposite the held-out rows', and a network that used it as a bias would err on just those.
    shares = learns * weight[:, None]
    means = tensor((shares / shares.sum(axis=0)).T) @ inputs

    def layer() -> tuple[Tensor, Tensor]:
        weights, bias = networks.collapsed()
        at_mean = torch.bmm(weights.view(shape[0], -1, x.shape[1]), means[..., None])
        return weights, bias - gain * at_mean.view(-1)

    def errors(rows: Tensor | slice, counted: Tensor, weights: Tensor, bias: Tensor) -> Tensor:
        outputs = torch.addmm(bias, inputs[rows], weights.T, alpha=gain).view(-1, *shape)
        target = (truth[rows] - centre) / spread
        if alpha is None:
            return losses.mean(losses.tilted_loss(target - outputs, q), counted[rows])
        return losses.tilted_loss(losses.combined(target, outputs, counted[rows], alpha), q)

    def loss(rows: Tensor, epoch: int) -> Tensor:
        weights, bias = layer()
        total = errors(rows, used, weights, bias).sum()
        if penalties[epoch]:
            total = total + penalties[epoch] * torch.dot(weights.view(-1), weights.view(-1))
        if hidden:
            total = total + OUTPUT_PENALTY * networks.second.square().sum()
        return total / math.prod(shape)

    best: list[Tensor] = []

    def held_out() -> Tensor:
        parts = layer()
        value = errors(slice(None), unseen, *parts).mean()
        if not best or value < best[0]:
            best[:] = [value, *(part.clone() for part in parts)]
        return value

    curves = train(networks, loss, weight, schedule, rng, None if learns.all() else held_out)
    with torch.no_grad():
        weights, bias = best[1:] or layer()
        weights = weights.view(*shape, -1) * gain * spread[..., None]
        bias = bias.view(shape) * spread + centre
    return weights.cpu().numpy(), bias.cpu().numpy(), curves
