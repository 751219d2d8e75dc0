"""Which leaf of a tree to observe next. Nothing here can affect the error bound."""

import numpy as np
from scipy.special import log_ndtr, ndtri

from murphy.stats.arrays import ABOVE, BELOW, Bools, Floats, Ints, Side
from murphy.stats.families import Family, Level
from murphy.stats.sampling import Posterior, compute_gap_posterior, sample_in_chunks
from murphy.stats.streams import Streams
from murphy.stats.sufficient_stats import SufficientStats
from murphy.stats.trees import Forest


def compute_leaf_posterior(family: Family, seen: SufficientStats, level: Level) -> Posterior:
    """Each leaf's height above its level, in standard units."""
    gap, weight = compute_gap_posterior(family, seen, level, BELOW)
    gap = np.where(seen.n > 0.0, gap, 0.0)
    for side in (ABOVE, BELOW):
        if (unreliable := family.is_unreliable(seen, side)) is not None:
            gap = np.where(unreliable & (side * gap > 0), 0.0, gap)
    return Posterior(gap, weight)


def _to_gumbel(uniforms: Floats) -> Floats:
    """Added to log weights, it makes the largest a draw in proportion to the weights."""
    return -np.log(-np.log(uniforms))


class TreeSampler:
    """Murphy sampling, node by node, for trees whose leaves are each compared with a level."""

    def __init__(self, forest: Forest, posterior: Posterior) -> None:
        self.forest, self.posterior = forest, posterior
        self.root_weight = np.sqrt(posterior.weight)
        z = forest.compute_node_values(posterior.gap * self.root_weight)
        # The z-score for each child deciding its parent alone.
        self.z_scores = [layer.orient_values(layer.take_children(z)) for layer in forest.layers]
        self.log_probabilities = [log_ndtr(each)[:, np.newaxis] for each in self.z_scores]
        self.width = forest.leaf_count + forest.node_count

    def find_critical_leaves(self) -> Ints:
        """For each run and tree, the leaf that determines the root's z-score."""
        return self.forest.find_best_leaves(self.z_scores, self.root_weight.shape[:1])

    def draw_leaves(self, uniforms: Floats) -> Ints:
        """A leaf for each run, position and tree.

        Draw the leaves from the posterior. A node follows its extreme child if that is past the
        level, and otherwise a child chosen by its probability of being so.
        """
        forest = self.forest
        noise = ndtri(uniforms[..., : forest.leaf_count]) / self.root_weight[:, np.newaxis]
        sampled = forest.compute_node_values(self.posterior.gap[:, np.newaxis] + noise)
        scores = []
        for layer, log_probability in zip(forest.layers, self.log_probabilities, strict=True):
            score = layer.orient_values(layer.take_children(sampled))
            decided = layer.reduce_children(np.logical_or, score > 0.0)
            if not decided.all():
                gumbel = _to_gumbel(layer.take_children(uniforms[..., forest.leaf_count :]))
                score = np.where(
                    layer.repeat_for_children(decided), score, log_probability + gumbel
                )
            scores.append(score)
        return forest.find_best_leaves(scores, uniforms.shape[:2])


def sample_for_threshold(sampler: TreeSampler, streams: Streams, positions: range) -> Ints:
    return sample_in_chunks(
        streams, positions, sampler.width, lambda u: sampler.draw_leaves(u)[..., 0]
    )


def sample_for_best_move(
    sampler: TreeSampler,
    side: Side,
    leader: Ints,
    rivals: Bools,
    streams: Streams,
    positions: range,
) -> Ints:
    """Pick a rival by its probability of beating the leader, then the less certain of the two."""
    runs = np.arange(len(leader))[:, np.newaxis]
    leader = leader[:, np.newaxis]
    critical = sampler.find_critical_leaves()
    gap, weight = (each[runs, critical] for each in sampler.posterior)
    gap, variance = side * gap, 1.0 / weight
    pair_variance = variance + variance[runs, leader]
    log_win = np.where(
        rivals, log_ndtr((gap - gap[runs, leader]) / np.sqrt(pair_variance)), -np.inf
    )
    rivals_share = variance / pair_variance

    def choose_leaves(uniforms: Floats) -> Ints:
        gumbel = _to_gumbel(uniforms[..., sampler.width : -1])
        rival = (log_win[:, np.newaxis] + gumbel).argmax(axis=-1)
        move = np.where(uniforms[..., -1] < rivals_share[runs, rival], rival, leader)
        return sampler.draw_leaves(uniforms)[runs, np.arange(move.shape[1]), move]

    return sample_in_chunks(streams, positions, sampler.width + rivals.shape[-1] + 1, choose_leaves)
