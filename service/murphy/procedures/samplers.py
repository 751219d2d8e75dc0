"""Samplers that ignore the outcomes."""

from dataclasses import dataclass

import numpy as np

from murphy.procedures.interfaces import ProcedureState, Sampler
from murphy.stats import sampling
from murphy.stats.arrays import Floats, Ints
from murphy.stats.observations import Observations
from murphy.stats.streams import Streams


class UniformSampler(Sampler):
    def draw_arms(
        self, state: ProcedureState, observed: Observations, streams: Streams, positions: range
    ) -> Ints:
        return sampling.sample_uniform(observed.open.shape[-1], streams, positions)


@dataclass
class WeightedSampler(Sampler):
    weights: Floats

    def draw_arms(
        self, state: ProcedureState, observed: Observations, streams: Streams, positions: range
    ) -> Ints:
        weights = np.tile(self.weights, (len(streams.keys), 1))
        return sampling.sample_by_weight(weights, streams, positions)
