"""Contests, the fork and the verdicts, on genomes whose abilities are known."""

import numpy as np
import pytest
import torch
import xarray as xr
from scipy import stats

import leeway
from leeway.compute.controller import GENE_NAMES
from leeway.compute.devices import Backend
from leeway.compute.streams import CPU
from leeway.evolution import settings
from leeway.evolution.measures import fork
from leeway.evolution.measures.contest import Rivals, contests, unable_to_learn
from leeway.evolution.measures.laboratory import Laboratory
from leeway.evolution.measures.probe import green_preference, record_probe
from leeway.evolution.report import answers, figures, questions
from leeway.evolution.report.plan import _TEMPLATE
from leeway.evolution.report.section import world_section
from leeway.evolution.report.tables import tabulate
from leeway.evolution.worlds import yardsticks
from leeway.evolution.worlds.genomes import mirrored
from leeway.evolution.worlds.state import FORGETFUL
from leeway.report.plan import figures_in
from leeway.stats.intervals import median_over_seeds

REFLEX, SEER, LEARNER = yardsticks.reflex(), yardsticks.seer(), yardsticks.learner()


def laboratory(world="seasons", seeds=2, size=32, **changes):
    habitat = settings.built_in_habitats(size)[world].model_copy(update=changes)
    return Laboratory(habitat, list(range(1000, 1000 + seeds)), Backend(CPU, "numba"))


def clones(lab, genome):
    return genome.expand(len(lab.seeds), 1, -1)


def shares(lab, host, rival, ticks, *how):
    outcome = contests(lab, clones(lab, host), [Rivals(clones(lab, rival), *how)], ticks)
    return outcome.host_share[:, 0]


@pytest.mark.parametrize(
    ("world", "abler", "lesser"),
    [
        ("seasons", SEER, REFLEX),
        ("nights", yardsticks.rememberer(), SEER),
        ("switching", LEARNER, unable_to_learn(LEARNER)),
    ],
    ids=["seer", "rememberer", "learner"],
)
def test_each_world_rewards_its_ability(world, abler, lesser):
    assert (shares(laboratory(world), abler, lesser, 2000) > 0.95).all()


def test_a_contest_favours_neither_side():
    found = shares(laboratory(seeds=32, size=16), REFLEX, REFLEX, 200)
    assert found.std() > 0.03
    assert abs(found.mean() - 0.5) < 3 * stats.sem(found)


def test_a_steady_drive_is_not_mistaken_for_memory():
    """This reflex walks only because one unit, which never changes, drives another."""
    genome, lab = REFLEX.clone(), laboratory()
    genes = {"bias > h0": 4, "h0 > h1": 4, "bias > h1": -2, "h1 > walk": 4, "bias > walk": 0}
    genome[[GENE_NAMES.index(name) for name in genes]] = torch.tensor([*genes.values()]).float()
    assert shares(lab, genome, genome, 300, FORGETFUL, True) == pytest.approx(0.5, abs=0.15)
    assert (shares(lab, genome, genome, 300, FORGETFUL, False) > 0.8).all()


def test_preferences_of_known_genomes():
    probe = record_probe(laboratory())
    groups = [SEER], [mirrored(SEER)], [REFLEX], [SEER, mirrored(SEER)]
    assert [green_preference(torch.stack(each), probe) for each in groups] == [1, -1, 0, 0]


def forked(genome, pairs, ticks, **more):
    lab = laboratory(mutation_rate=0)
    tests = settings.Tests(fork_pairs=pairs, fork_ticks=ticks, **more)
    return fork.preferences(lab, clones(lab, genome), record_probe(lab), tests)


def test_forked_seers_follow_reasons_and_only_noise_parts_them():
    found = forked(SEER, 6, 400)
    np.testing.assert_array_equal(found[..., 0], found[..., 1])
    passes = fork.double_pass(found)
    assert (passes.reason_response == 1).all()
    assert passes.leeway[:, 0].tolist() == [0, 0]
    assert (found[:, 1, :, 0] * found[:, 1, :, 2] < 0).any()


def test_only_clear_preferences_disagree():
    found = np.zeros((1, 3, 2, 3)) + np.reshape([-0.5, 0, 0.5], (3, 1, 1))
    found[0, 1] = [[0.3, -0.05, -0.2], [-0.02, 0.04, 0.9]]
    passes = fork.double_pass(found)
    assert (passes.leeway.tolist(), passes.reason_response.tolist()) == ([[0, 1]], [[1, 1]])


def test_a_large_nudge_parts_the_copies_and_the_blind_never_choose():
    found = forked(SEER, 1, 100, nudge=0.1)
    assert (found[..., 0] != found[..., 1]).all()
    passes = fork.double_pass(forked(REFLEX, 1, 100))
    assert not np.any([passes.open_at_tie, passes.reason_response])


def test_a_pair_with_a_dead_copy_is_left_out():
    found = np.ones((1, 3, 2, 3))
    found[0, 1, 0, 2] = np.nan
    passes = fork.double_pass(found)
    assert (passes.pairs.tolist(), passes.open_at_tie.tolist()) == ([[2, 1]], [[0, 0]])


@pytest.mark.parametrize(("seeds", "spread"), [(7, 0.01), (32, 0.3), (32, 20)])
def test_contests_between_equals_seldom_give_a_yes(seeds, spread):
    """Shares are symmetric about a half, from all-or-nothing to nearly even."""
    runs, groups = 100, [*questions.MEMORY.groups, *questions.MEMORY.also, questions.NULL]
    drawn = np.random.default_rng(0).beta(spread, spread, (runs, len(groups), seeds))
    table = median_over_seeds(xr.DataArray(drawn, {"group": groups}, ["run", "group", "seed"]))
    won = xr.DataArray(
        np.ones((1, seeds)), {"control": questions.MEMORY.controls}, ["control", "seed"]
    )
    controls = median_over_seeds(won)
    said = [
        answers.by_contest(questions.MEMORY, {"contests": own, "controls": controls})[0]
        for _, own in table.groupby("run")
    ]
    assert sum(each.startswith("Yes") for each in said) <= stats.binom.ppf(0.95, runs, 0.05)


@pytest.fixture(scope="module")
def evolved():
    brief = {"test_ticks": 500, "replay_ticks": 200, "fork_pairs": 1, "fork_ticks": 100}
    seeds = list(range(1000, 1006))
    return leeway.evolve({}, seeds=seeds, ticks=8000, sample=32, watch_ticks=1, nudge=0.01, **brief)


def test_sight_evolves_and_every_verdict_shows_its_controls(evolved):
    section = world_section(evolved, figures_in(figures), _TEMPLATE)
    said = {question: lines[0].partition(":")[0] for question, lines in section.answers.items()}
    assert said[questions.ADAPTATION.text] == said[questions.SIGHT.text] == "Yes"
    assert (said[questions.INHERITANCE], said[questions.REPLAY]) == ("No", "Yes")
    for question, lines in section.answers.items():
        if question != questions.FORK:
            assert lines[2].startswith("Null control, passed"), question
            assert lines[3].startswith("Positive control, passed"), question

    dots = section.figures["adaptation"].draw().axes[0].lines[0].get_xdata()
    np.testing.assert_array_equal(dots, evolved["descendant_share"].sel(group="reflex"))
    assert len([each.draw() for each in section.figures.values()]) == 7


def test_the_exact_verdicts_can_go_the_other_way(evolved):
    swapped = {
        "parted": evolved["parted_null"],
        "inherited_learning": evolved["inherited_positive"],
    }
    tables = tabulate(evolved.assign(swapped))
    assert answers.replay(tables)[0].startswith("No")
    assert answers.inheritance(tables)[0].startswith("Yes")
