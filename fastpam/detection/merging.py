"""The beluga paper's two rules for making one event of a train of clicks."""

import numpy as np

from fastpam.detection.backlog import END, START, Groups
from fastpam_kernels.intervals import group_near

SHORT_S = 0.15
GAP_S = 0.4
REACH_S = SHORT_S + GAP_S


def is_short(boxes: np.ndarray) -> np.ndarray:
    return boxes[:, END] - boxes[:, START] < SHORT_S


def merge_clicks(boxes: np.ndarray) -> Groups:
    """Neighbours under 0.4 s apart merge if one of them is under 0.15 s long.

    Given the boxes that were classified as echolocation, this is the second rule. Given only the short boxes, before
    classification, it is the first: both must be short.
    """
    boxes = boxes[np.lexsort((boxes[:, END], boxes[:, START]))]
    return Groups(boxes, group_near(boxes[:, START].copy(), boxes[:, END].copy(), GAP_S, SHORT_S))
