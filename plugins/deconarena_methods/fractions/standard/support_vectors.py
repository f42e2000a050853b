"""Linear nu-support-vector regression with few features, by an interior-point method.

The problem is libsvm's (Schoelkopf et al. 2000), with C = 1 and l genes:

    minimise |w|^2 / 2 + nu l epsilon + sum(xi)
    subject to |y - Xw - b| <= epsilon + xi and xi >= 0.

libsvm moves two of the 2l dual variables at a time. Here each Newton step eliminates them all and
solves for w, b and epsilon alone, and about fifteen steps reach the optimum.
"""

import numpy as np

from deconarena_methods.fractions.standard.solvers import Design, Floats, unconstrained

MOST_STEPS = 80
# The mean product of a slack and its multiplier at which the weights are good to about 1e-5.
GAP = 1e-9
TO_BOUNDARY = 0.995


def with_intercept(features: Floats) -> Design:
    """The design that `nu_svr` takes: the features and a column of ones."""
    return Design(np.column_stack([features, np.ones(len(features))]))


def nu_svr(design: Design, targets: Floats, nu: Floats) -> Floats:
    """The weights w for each row of `targets` (problems x genes), each with its own `nu`."""
    problems, genes = targets.shape
    weights = np.empty((problems, design.matrix.shape[1] - 1))
    # Unknowns are (w, b, epsilon). Arrays of the tube have its upper and lower side first.
    unknowns = np.zeros((problems, design.matrix.shape[1] + 1))
    sides = np.stack([targets, -targets])
    xi = np.maximum(sides, 0) + 0.5
    slack = xi - sides
    # The start meets every linear condition, and so does each step: only the gap is left to close.
    alpha = np.broadcast_to(nu[:, None] / 2, xi.shape).copy()
    todo = np.arange(problems)
    for _ in range(MOST_STEPS):
        gap = _step(design, unknowns, nu * genes, alpha, slack, xi)
        weights[todo] = unknowns[:, :-2]
        left = gap > GAP
        if not left.any():
            break
        if not left.all():
            todo, unknowns, nu = todo[left], unknowns[left], nu[left]
            alpha, slack, xi = (np.compress(left, tube, axis=1) for tube in (alpha, slack, xi))
    return weights


def _step(
    design: Design, unknowns: Floats, budget: Floats, alpha: Floats, slack: Floats, xi: Floats
) -> Floats:
    """One predictor-corrector step (Mehrotra 1992), in place. Returns each problem's new gap."""
    x, features = design.matrix, unknowns.shape[1] - 2
    pairs = 4 * len(x)
    beta = 1 - alpha
    per_alpha, per_beta = 1 / alpha, 1 / beta
    slack_ratio, xi_ratio = slack * per_alpha, xi * per_beta
    weight = 1 / (slack_ratio + xi_ratio)
    gap = (_dot(alpha, slack) + _dot(beta, xi)) / pairs

    both = weight[0] + weight[1]
    hessian = np.empty((*unknowns.shape, unknowns.shape[1]))
    hessian[:, :-1, :-1] = design.gram(both)
    hessian[:, -1, :-1] = hessian[:, :-1, -1] = (weight[0] - weight[1]) @ x
    hessian[:, -1, -1] = both.sum(axis=1)
    hessian[:, range(features), range(features)] += 1
    cost = np.zeros_like(unknowns)
    cost[:, :features], cost[:, -1] = unknowns[:, :features], budget

    def direction(for_slack: Floats, for_xi: Floats) -> tuple[Floats, ...]:
        pull = for_slack - for_xi
        force = weight * pull + alpha
        moment = np.column_stack([(force[0] - force[1]) @ x, force.sum(axis=2).sum(axis=0)])
        move = unconstrained(hessian, moment - cost)
        fitted = design.fitted(move[:, :-1])
        pull[0] -= fitted
        pull[1] += fitted
        pull -= move[:, -1:]
        d_alpha = pull * weight
        d_slack, d_xi = for_slack - slack_ratio * d_alpha, for_xi + xi_ratio * d_alpha
        shrink = np.maximum.reduce(
            [
                -(d_alpha * per_alpha).min(axis=2),
                (d_alpha * per_beta).max(axis=2),
                -(d_slack / slack).min(axis=2),
                -(d_xi / xi).min(axis=2),
            ]
        ).max(axis=0)
        return move, d_alpha, d_slack, d_xi, TO_BOUNDARY / np.maximum(shrink, TO_BOUNDARY)

    _, d_alpha, d_slack, d_xi, length = direction(-slack, -xi)
    curve = (_dot(d_alpha, d_slack) - _dot(d_alpha, d_xi)) / pairs
    aim = (gap * (1 - length + length**2 * curve / gap) ** 3)[:, None]
    move, d_alpha, d_slack, d_xi, length = direction(
        (aim - d_alpha * d_slack) * per_alpha - slack, (aim + d_alpha * d_xi) * per_beta - xi
    )
    for value, change in ((unknowns, move), (alpha, d_alpha), (slack, d_slack), (xi, d_xi)):
        value += length[:, None] * change
    return (_dot(alpha, slack) + _dot(1 - alpha, xi)) / pairs


def _dot(first: Floats, second: Floats) -> Floats:
    total: Floats = np.vecdot(first, second).sum(axis=0)
    return total
