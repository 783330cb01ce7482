"""Any environment, as its table of states and actions."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from qrl_qiskit.environments.environment import NEVER, Environment
from qrl_qiskit.plots.choices import choices_by_state
from qrl_qiskit.plots.figures import INK, REWARD, axes_or_new

if TYPE_CHECKING:
    from qrl_qiskit.experiments.policy import Policy

LABELLED = (20, 12)  # states and actions, past which the next states do not fit
STARS = 1_000


def plot_table(environment: Environment, ax: Axes | None = None, policy: Policy | None = None) -> Axes:
    """A cell names the next state, and has a star where the action pays.

    Its shade is the fewest steps to a reward by way of that action (blank if there is none), or with a policy the
    action's probability (blank off the map).
    """
    ax, pays = axes_or_new(ax), environment.rewards > 0
    if policy is None:
        steps = np.where(pays, 1, 1 + environment.tables.distance[environment.transitions])
        shades, label, colours = np.ma.masked_greater(steps, NEVER), "fewest steps to a reward", "Greens_r"
        limits, ticks = (0.5, 1.3 * shades.max() + 0.5), MaxNLocator(integer=True, min_n_ticks=1)
    else:
        choices = choices_by_state(environment, policy)
        shades, label, colours = np.ma.masked_equal(choices, 0), "probability", "Blues"
        limits, ticks = (0, choices.max()), MaxNLocator(5)
    picture = ax.imshow(shades, colours, aspect="auto", interpolation="nearest", alpha=0.6, clim=limits)
    ax.figure.colorbar(picture, ax=ax, label=label, ticks=ticks).ax.set_ylim(top=min(limits[1], shades.max() + 0.5))
    labelled = all(np.less_equal(pays.shape, LABELLED))
    if labelled:
        for (state, action), after in np.ndenumerate(environment.transitions):
            text = f"→ {after}" + (f"  ★ {environment.rewards[state, action]:g}" if pays[state, action] else "")
            ax.text(action, state, text, ha="center", va="center", color=INK, fontsize=8)
    elif pays.sum() <= STARS:
        ax.plot(*np.nonzero(pays)[::-1], "*", color=REWARD, ms=11, mec=INK, mew=0.5, clip_on=False)
    ax.set(xlabel="action", ylabel=f"state (the start is {environment.start})")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(20 if labelled else 8, integer=True, min_n_ticks=1))
    return ax
