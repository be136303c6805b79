"""Calibration, ranking, fusion, filters and masks, against SciPy, simulation and plain NumPy."""

import numpy as np
import pytest
from scipy import stats

from recallnet.matching import Candidate, ExponentialTail, Filter, Fit, Index, Query
from recallnet.matching.calibration import LEAST_P_VALUE, Null, Prior
from recallnet.matching.candidates import NOTHING, Ranking
from recallnet.matching.exact_rows import equal_rows
from recallnet.matching.filters import EVERYTHING, carrying_all
from recallnet.matching.fusion import fuse_nets
from recallnet.matching.masks import unknown_values
from recallnet.search.patterns import Patterns


def ranking(**p_values):
    """Triggers are named t0, t1 and so on."""
    return Ranking.of(Candidate(int(name[1:]), 0, p_value) for name, p_value in p_values.items())


def test_an_exponential_tail_bounds_the_best_of_many(rng):
    best = 2 + rng.exponential(1 / 3, (20_000, 50)).max(axis=1)
    p_values = np.array([ExponentialTail(rate=3, threshold=2).p_value(score, 50) for score in best])
    assert [(p_values <= level).mean() for level in (0.01, 0.1)] == pytest.approx([0.01, 0.095], rel=0.2)
    assert ExponentialTail(rate=3).p_value(-1e9) == 1


def test_a_lead_over_an_exponential_tail_has_an_honest_p_value(rng):
    scores = -np.sort(-rng.exponential(0.7, (4000, 300)), axis=1)[:, :18]
    p_values = [Null.of_rivals(row[1:], Prior(1, 0)).tail_probability(row[0]) for row in scores]
    assert stats.kstest(p_values, "uniform").statistic < 0.03


def test_sure_candidates_are_ranked_by_score_and_the_rest_by_p_value():
    candidates = [
        Candidate(1, 0.5, 1e-30),
        Candidate(2, 0.9, 1e-4, closer := Fit()),
        Candidate(3, 5.0, 0.2),
        Candidate(4, 0.1, 0.1),
        Candidate(2, 0.0, 1e-6),
        Candidate(6, 1.0),
        Candidate(5, 1.0),
    ]
    ranked = Ranking.of(candidates)
    assert (ranked.triggers.tolist(), ranked.fit) == ([2, 1, 4, 3, 5, 6], closer)
    assert ranked.p_values.tolist() == [1e-6, 1e-6, 0.1, 0.2, 1, 1]
    assert ranked.e_values.tolist()[-2:] == [5, 6]
    assert Ranking.of(candidates[:1]).p_value == LEAST_P_VALUE


@pytest.mark.parametrize("p_values", [(0.05, 0.04), (1e-6, 0.9), (0.2, 0.1, 0.3), (0.9, 0.9)])
def test_nets_are_fused_by_fisher_or_bonferroni(p_values):
    fused = fuse_nets([ranking(t7=p_value) for p_value in p_values], 100)
    expected = min(stats.combine_pvalues(p_values).pvalue, len(p_values) * min(p_values))
    assert (fused.triggers.tolist(), fused.p_value) == ([7], pytest.approx(expected))


def test_fusion_prefers_what_the_nets_agree_on_and_exact_matches_above_all():
    assert fuse_nets([ranking(t1=0.01, t2=0.02), ranking(t3=0.01, t2=0.02)], 100).triggers.tolist() == [2, 1, 3]
    exact = fuse_nets([ranking(t1=1e-12), Ranking.exact(np.array([4, 2]))], 100)
    assert (exact.triggers.tolist(), exact.p_value) == ([2, 4, 1], 0)
    assert fuse_nets([ranking(t1=0.01), NOTHING], 100).p_value == pytest.approx(0.02)
    assert not len(fuse_nets([NOTHING, NOTHING], 100))


def test_fused_p_values_of_independent_nets_stay_near_their_promise(rng):
    fused = [fuse_nets([ranking(t0=a), ranking(t0=b)], 1).p_value for a, b in rng.random((2000, 2))]
    assert np.mean(np.array(fused) <= 0.05) < 0.075


def test_filters_are_sets(rng):
    tags = [rng.permutation(50)[:30] for _ in range(3)]
    allowed, expected = Filter(carrying_all(tags)), set.intersection(*map(set, tags))
    assert [t in allowed for t in range(-1, 60)] == [t in expected for t in range(-1, 60)]
    assert allowed.allows(np.arange(60)).tolist() == [t in expected for t in range(60)]
    assert 7 in EVERYTHING and 7 not in Filter(carrying_all([]))


def test_the_pipeline_verifies_each_proposal_before_the_next_and_applies_the_filter():
    class Counting(Index):
        add = remove = None

        def retrieve(self, query):
            for trigger in range(10):
                yield trigger
                if query.p_value < 0.01:
                    return

        def verify(self, query, proposal):
            return Candidate(proposal, 0, 0.001 if proposal in (2, 5) else 1) if proposal else None

    free, filtered = Counting().match([Query(None), Query(None, Filter(np.array([0, 4, 5, 6])))])
    assert (free.triggers.tolist(), filtered.triggers.tolist()) == ([2, 1], [5, 4])


def test_exact_rows_are_found_as_by_comparing_them_all(rng):
    rows = rng.integers(2, size=(200, 5)).astype(np.uint8)
    patterns = Patterns(rows.dtype, 5)
    patterns.add(np.arange(200), rows)
    absent, even = np.full(5, 9, np.uint8), Filter(np.arange(0, 200, 2))
    found, places, sizes = equal_rows(patterns, [[absent, rows[0]], [], [rows[1], rows[2]]], [EVERYTHING, even, even])
    equal = [np.flatnonzero((rows == row).all(axis=1)) for row in rows[:2]]
    assert [some.tolist() for some in found] == [equal[0].tolist(), [], equal[1][equal[1] % 2 == 0].tolist()]
    assert (places, sizes) == ([1, 0, 0], [200, 100, 100])


def test_nan_and_masks_mark_unknown_values_alike():
    assert unknown_values(np.ones(3)) is None
    assert unknown_values(np.ma.array([np.inf, np.nan, 1], mask=[1, 0, 0])).tolist() == [True, True, False]
    with pytest.raises(ValueError, match="infinite"):
        unknown_values(np.array([np.inf, 1]))
