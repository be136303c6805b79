"""The collection's own null against simulation, and relations through ranking, fusion and tags."""

import numpy as np
import pytest
from scipy import stats

from recallnet.matching import Candidate, Null, Prior, Relation
from recallnet.matching.candidates import NOTHING, Ranking
from recallnet.matching.fusion import fuse_nets

IDENTICAL, COPY, ALTERED, _ = Relation
LINE = "The keeper counted the ships at dusk."


def test_a_lead_over_rivals_has_a_uniform_p_value_under_its_prior(rng):
    prior = Prior(scale=0.5, weight=4)
    scales = prior.weight * prior.scale / rng.gamma(prior.weight, size=(3000, 1))
    scores = -np.sort(-scales * rng.exponential(size=(3000, 100)))[:, :9]
    p_values = [Null.of_rivals(row[1:], prior).tail_probability(row[0]) for row in scores]
    assert stats.kstest(p_values, "uniform").statistic < 0.03


def test_rivals_outweigh_a_wrong_prior_and_a_tie_is_no_lead(rng):
    prior = Prior(scale=0.1, weight=2)
    scores = -np.sort(-rng.exponential(size=(8000, 100)))[:, :60]
    p_values = np.array([Null.of_rivals(row[1:], prior).tail_probability(row[0]) for row in scores])
    assert np.mean(p_values <= 0.05) == pytest.approx(0.05, abs=0.015)
    assert Null.of_rivals(np.array([90.0, 1.0]), prior).tail_probability(90) == 1


@pytest.mark.parametrize("draw", [np.random.Generator.normal, np.random.Generator.gumbel])
def test_left_out_scores_keep_the_stated_share_of_strangers(rng, draw):
    nulls = [Null.of_left_out(draw(rng, size=300), Prior(scale=1, weight=4)) for _ in range(100)]
    p_values = np.array([null.tail_probability(score) for null in nulls for score in draw(rng, size=200)])
    assert np.mean(p_values <= 0.3) == pytest.approx(0.3, abs=0.02)
    assert 0.002 < np.mean(p_values <= 0.01) < 0.013


def test_a_p_value_never_rises_with_the_score(rng):
    null = Null.of_left_out(rng.normal(size=50), Prior(scale=1, weight=4))
    p_values = [null.tail_probability(score) for score in np.linspace(-5, 20, 500)]
    assert p_values[0] == 1 and p_values[-1] > 0 and (np.diff(p_values) <= 0).all()


@pytest.mark.parametrize("make", [Null.of_rivals, Null.of_left_out])
def test_a_null_needs_a_score(make):
    with pytest.raises(ValueError, match="at least one"):
        make(np.zeros(0), Prior(1, 1))


def ranking(trigger, relation, p_value=1e-6):
    return Ranking.of([Candidate(trigger, 0, p_value, relation=relation)])


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        (Ranking.exact(np.array([7])), IDENTICAL),
        (ranking(7, COPY), COPY),
        (ranking(7, ALTERED), ALTERED),
        (ranking(3, COPY), ALTERED),
        (NOTHING, ALTERED),
    ],
)
def test_an_item_is_related_as_in_the_net_that_agrees_least(other, expected):
    fused = fuse_nets([Ranking.exact(np.array([7])), other], 100)
    assert (fused.triggers[0], fused.relations[0]) == (7, expected)


def test_a_wrong_tag_or_another_net_makes_a_cue_altered(memory, rng):
    vectors, seconds = rng.normal(size=(2, 20, 64))
    memory.learn_many({"vector": vectors, "second": seconds, "label": [0, 1] * 10, "owner": ["Ann", "Bob"] * 10})
    agreeing = [{"label": 0}, {"second": seconds[0]}]
    others = [*agreeing, {"owner": "ann"}, {"label": 1}, {"label": 9}, {"second": rng.normal(size=64)}]
    found = [memory.recall({"vector": vectors[0]} | other) for other in others]
    assert [one.matches for one in found] == [(0,)] * len(others)
    assert [one.relation for one in found] == ["identical"] * 2 + ["copy"] + ["altered"] * 3


def test_the_command_and_the_plot_name_the_other_matches(memory, run):
    memory.learn_many({"line": [LINE] * 8})
    assert "identical (also matches 1, 2, 3, 4, 5 and 2 more)" in run("recall", memory.path, "--text", LINE)[1]
    (result,) = run("recall", memory.path, "--text", LINE, "--json")[1]["results"]
    assert (result["relation"], result["matches"]) == ("identical", list(range(8)))
    assert "also matches 1, 2" in memory.recall(LINE).plot().axes[2].get_title()
