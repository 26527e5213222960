"""silbido's rule for traced whistles (Roch et al. 2011), and a strict variant in which fragments gain nothing."""

from dataclasses import replace

import numpy as np

from fastpam.evaluation.comparison import Comparison, mean, ratio
from fastpam.evaluation.matching import Outcome, match
from fastpam.evaluation.pairs import TOLERANCE_HZ
from fastpam.intervals import lengths, reaches, union

SHORTEST_S = 0.15
LEAST_LOUD_SHARE = 0.2


def tonal_figures(comparison: Comparison) -> dict[str, float]:
    """Only rows with contours take part. Labels carry ``loud_share`` if their audio could be measured."""
    pairs, truth = comparison.pairs, comparison.truth
    durations_s = lengths(comparison.truth_spans)
    loud_share = np.nan_to_num(truth.extra.get("loud_share", np.ones(len(truth))), nan=1.0)
    expected = comparison.required & (truth.contour_points > 0) & reaches(durations_s, SHORTEST_S)
    expected &= reaches(loud_share, LEAST_LOUD_SHARE)

    close = pairs.deviation_hz <= TOLERANCE_HZ
    good = np.flatnonzero(close & expected[pairs.truth])
    judged = (comparison.found.contour_points > 0) & ~comparison.excused
    hit = np.isin(np.arange(len(judged)), pairs.found[good])
    only_unexpected = ~hit & np.isin(np.arange(len(judged)), pairs.found[close])
    judged = (judged & ~only_unexpected) | hit
    fragments = np.bincount(pairs.truth[good], minlength=len(truth))
    lenient = Outcome(comparison, good, hit, judged & ~hit, expected, expected & (fragments == 0))

    by_label = good[np.argsort(pairs.truth[good])]
    pieces = np.split(by_label, np.cumsum(fragments[fragments > 0]))[:-1]
    covered_s = np.array([lengths(union(pairs.common[piece])).sum() for piece in pieces])

    share = lengths(pairs.common) / durations_s[pairs.truth]
    strict = match(comparison, close & reaches(share, 0.5), share, expected)
    strict = replace(strict, wrong=judged & ~strict.hit)
    harmonics = (comparison.on_harmonic & ~hit).sum() if (truth.label == "harmonic").any() else np.nan
    return {
        "silbido_expected": int(expected.sum()),
        "silbido_precision": lenient.precision,
        "silbido_recall": lenient.recall,
        "silbido_coverage": mean(covered_s / durations_s[fragments > 0]),
        "silbido_fragments": mean(fragments[fragments > 0]),
        "silbido_deviation_hz": mean(pairs.deviation_hz[good]),
        "strict_precision": strict.precision,
        "strict_recall": strict.recall,
        "strict_f1": strict.f1,
        "harmonic_share": ratio(harmonics, harmonics + hit.sum()),
    }
