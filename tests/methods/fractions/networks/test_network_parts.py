import numpy as np
import pytest
import torch
from scipy import stats
from sklearn.metrics import mean_pinball_loss

from deconarena_methods.fractions.networks import losses
from deconarena_methods.fractions.networks.calibration import conformal_margins
from deconarena_methods.fractions.networks.dense import PRESETS
from deconarena_methods.fractions.networks.dense_networks import dense_network, plain_layers
from deconarena_methods.fractions.networks.quantile_networks import LinearNetworks, fit_networks
from deconarena_methods.fractions.networks.settings import Schedule
from deconarena_methods.fractions.networks.training import seeded


def test_losses_match_scikit_learn_and_scipy_on_the_measured_rows():
    truth, estimate = np.random.default_rng(0).random((2, 20))
    a, b, weight = map(torch.tensor, (truth, estimate, np.arange(20.0) < 15))
    truth, estimate = truth[:15], estimate[:15]
    tilted = losses.mean(losses.tilted_loss(a - b, torch.tensor(0.25)), weight.double())
    assert tilted.item() == pytest.approx(mean_pinball_loss(truth, estimate, alpha=0.25))
    r, rmse = stats.pearsonr(truth, estimate)[0], np.sqrt(np.mean((truth - estimate) ** 2))
    combined = losses.combined(a, b, weight.double(), 0.8)
    assert combined.item() == pytest.approx(0.8 * (1 - r) + 0.2 * rmse)


def test_training_side_by_side_equals_training_each_network_through_its_hidden_units():
    rng = np.random.default_rng(0)
    x, y = (v - v.mean(axis=0) for v in (rng.random((40, 7), "f4"), rng.random((40, 1), "f4")))
    with seeded("cpu", 0):
        start = LinearNetworks(5, 7, 30)
    with seeded("cpu", 0) as device:
        weights, _, _ = fit_networks(
            *(x, y, np.ones((40, 1), bool), np.full(40, 1 / 40)),
            alpha=0.9,
            penalties=[0],
            hidden=30,
            device=device,
            rng=rng,
            schedule=Schedule(1, 40, 1e-3, cycles=0),
        )
    inputs, truth = torch.tensor(x), torch.tensor(y[:, 0])
    for number, q in enumerate([0.1, 0.25, 0.5, 0.75, 0.9]):
        parts = [start.first, start.first_bias, start.second, start.bias]
        first, inner, second, last = parts = [
            p[number].detach().clone().requires_grad_() for p in parts
        ]
        moments = [[0, 0] for _ in parts]
        for step in range(1, 21):
            out = (inputs @ first.T + inner) @ second + last.clamp(min=0)
            r = torch.corrcoef(torch.stack([out, truth]))[0, 1]
            e = 0.9 * (1 - r) + 0.1 * (out - truth).square().mean().sqrt()
            loss = torch.maximum(q * e, (q - 1) * e) + 1e-4 * second.square().sum()
            for p, g, m in zip(parts, torch.autograd.grad(loss, parts), moments, strict=True):
                m[:] = 0.9 * m[0] + 0.1 * g, 0.999 * m[1] + 0.001 * g * g
                p.data -= 1e-3 * m[0] / (1 - 0.9**step) / (m[1] / (1 - 0.999**step) + 1e-20).sqrt()
        np.testing.assert_allclose(weights[0, 0, number], (second @ first).detach(), atol=1e-3)


def test_conformal_margins_are_the_order_statistics_of_the_scores():
    truth = np.column_stack([np.arange(1.0, 20), np.where(np.arange(19) < 9, 1, np.nan)])
    margins = conformal_margins(np.zeros((19, 2, 5)), truth)
    assert margins[0].tolist() == [10, 16]  # ceil(20 x 0.5) and ceil(20 x 0.8)
    assert np.isnan(margins[1]).all()


def test_plain_layers_give_the_networks_own_outputs():
    with seeded("cpu", 0):
        network, x = dense_network(PRESETS["digitaldlsorter"], 9, 3), torch.randn(50, 9) + 2
        network(x)  # This moves the batch statistics.
    units = x.numpy()
    for weights, bias in plain_layers(network):
        outputs = units @ weights.T + bias
        units = np.maximum(outputs, 0)
    np.testing.assert_allclose(outputs, network.eval()(x).detach(), atol=1e-6)
