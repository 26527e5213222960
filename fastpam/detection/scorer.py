"""The small fitted functions that turn a track's, a join's or a call's features into the chance that it is right."""

import numpy as np

from fastpam.detection.model import Model
from fastpam.errors import ModelError
from fastpam_kernels.perceptron import chances


class Scorer:
    def __init__(self, weights: dict) -> None:
        self._hidden, self._output = np.array(weights["hidden"], float).T.copy(), np.array(weights["output"], float)

    @classmethod
    def of(cls, model: Model, name: str, features: int) -> "Scorer":
        try:
            scorer = cls(model.metadata["scorers"][name])
            columns, units = scorer._hidden.shape
            if scorer._output.shape != (units + 1,) or not 1 < columns <= features + 1:
                raise ValueError
        except (KeyError, TypeError, ValueError) as error:
            raise ModelError(f"{model.name}: the model's {name!r} scorer is missing or damaged") from error
        return scorer

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return chances(features, self._hidden, self._output)
