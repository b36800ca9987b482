"""The colours of cell types and of attention, in pictures and exports alike."""

import numpy as np

# Bright on tissue, and told apart by colour-blind readers.
TYPE_COLOURS = {
    "neoplastic": (255, 225, 0),
    "inflammatory": (0, 225, 255),
    "connective": (0, 158, 115),
    "dead": (0, 0, 0),
    "epithelial": (213, 94, 0),
    "negative": (0, 114, 255),
    "positive": (255, 60, 0),
}
OTHER_COLOUR = (255, 255, 255)
HEAT = np.array([(33, 80, 220), (240, 240, 240), (215, 25, 28)])


def heat_colour(rank: float) -> list[int]:
    """From blue at 0 to red at 1."""
    return [round(np.interp(rank, [0, 0.5, 1], channel)) for channel in HEAT.T]
