"""The neural predictor: a small network for each sensor, fed with its siblings' screened votes."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec

import numpy as np

from troth.detectors.arrays import Flags, Floats
from troth.detectors.sensors.consensus import Consensus, Prediction
from troth.detectors.sensors.readings import Frame
from troth.detectors.sensors.robust import FEWEST_CLEAN_READINGS
from troth.errors import InvalidInput

_VOTES_FED = 6
_HIDDEN_UNITS = 4


class NeuralConsensus(Consensus):
    """Each network learns how its sensor departs from the linear prediction, so it is as hard to frame."""

    def __init__(self, clean: Frame, groups: Sequence[str], resolution: Floats) -> None:
        if not find_spec("sklearn"):
            raise InvalidInput(
                "the neural predictor needs the `detectors` extra: pip install '.[detectors]' in a clone"
            )
        from sklearn.exceptions import ConvergenceWarning  # type: ignore[import-untyped]
        from sklearn.neural_network import MLPRegressor  # type: ignore[import-untyped]

        super().__init__(clean, groups, resolution)
        linear = [Consensus.predict(self, frame) for frame in clean.steps()]
        levels = np.array([prediction.value for prediction in linear])
        self._unit = self.panel.misfit[:, 0]
        self._lowest = np.fmin.reduce(levels)
        self._range = np.fmax.reduce(levels) - self._lowest + resolution
        inputs = np.array([self._inputs(prediction) for prediction in linear])
        targets = ((clean.values[1] - levels) / self._unit).clip(-5, 5)

        sensors, width = inputs.shape[1:]
        self._hidden = np.zeros((sensors, width + 1, _HIDDEN_UNITS))
        self._output = np.zeros((sensors, _HIDDEN_UNITS + 1))
        for sensor, known in enumerate(~np.isnan(targets.T)):
            if known.sum() >= FEWEST_CLEAN_READINGS:
                network = MLPRegressor(
                    hidden_layer_sizes=(_HIDDEN_UNITS,),
                    activation="tanh",
                    solver="lbfgs",
                    alpha=2.0,
                    max_iter=30,
                    random_state=0,
                )
                # Stopping early is meant: it keeps so small a sample from being learnt by heart.
                with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                    network.fit(inputs[known, sensor], targets[known, sensor])
                # The weights are stacked, so that one product a step serves every sensor.
                self._hidden[sensor] = np.vstack([network.coefs_[0], network.intercepts_[0]])
                self._output[sensor] = np.append(network.coefs_[1], network.intercepts_[1])

    def predict(self, frame: Frame, distrusted: Flags | None = None) -> Prediction:
        linear = super().predict(frame, distrusted)
        hidden = np.tanh(
            np.einsum("si,sih->sh", self._inputs(linear), self._hidden[:, :-1]) + self._hidden[:, -1]
        )
        departure = np.sum(hidden * self._output[:, :-1], axis=1) + self._output[:, -1]
        return replace(linear, value=linear.value + departure * self._unit)

    def _inputs(self, linear: Prediction) -> Floats:
        level = ((linear.value - self._lowest) / self._range).clip(0, 1) * 2 - 1
        return np.column_stack([linear.leanings[:, :_VOTES_FED] / self._unit[:, None], level])
