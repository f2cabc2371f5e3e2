import numpy as np
import pytest
import torch
from scipy import stats

from leeway.compute import controller
from leeway.compute.controller import (
    ACTION_NAMES,
    GENE_NAMES,
    GENES,
    HIDDEN,
    LEAK,
    RATE,
    SENSE_NAMES,
    SENSES,
    WEIGHTS,
)
from leeway.evolution.worlds.state import BLIND, FORGETFUL, State
from tests.kernels import cases

STILL = {"growth": 0, "withering": 0, "winter_cost": 0, "storm_cost": 0}


def puppets(*actions, founders=1, **habitat):
    """A bare world whose organisms always do these things, starting in one square facing north."""
    worlds = cases.worlds([0], founders, **STILL | habitat)
    worlds["genome"][:] = worlds["weights"][:] = worlds["plant"][:] = worlds["crowd"][:] = 0
    for action in ACTION_NAMES:
        worlds["weights"][..., GENE_NAMES.index(f"bias > {action}")] = (
            1 if action in actions else -1
        )
    worlds["square"][:], worlds["heading"][:], worlds["age"][:] = square(5, 5), 0, 0
    worlds["crowd"][0, square(5, 5)] = founders
    return worlds


def square(x, y):
    return 16 * y + x


def test_a_genome_has_2081_named_values():
    assert (SENSES, HIDDEN, len(set(ACTION_NAMES)), WEIGHTS) == (53, 24, 8, 2072)
    assert GENES == len(set(GENE_NAMES)) == cases.worlds()["genome"].shape[-1] == 2081


def test_a_unit_multiplies_adds_and_squashes():
    weights, senses = torch.zeros(WEIGHTS), torch.zeros(1, SENSES)
    senses[0, :4] = torch.tensor([0.8, 0.2, 0.9, 0.1])
    controller.matrices(weights)[0][:4, 0] = torch.tensor([0.5, -1.2, 0.3, 0.9])
    weights[GENE_NAMES.index("bias > h0")] = 0.1
    hidden = controller.next_hidden(weights, torch.tensor(0.25), senses, torch.ones(1, HIDDEN))
    assert hidden[0, 0] == pytest.approx(0.25 + 0.75 * np.tanh(0.52 + 0.1))


@pytest.mark.parametrize(
    ("actions", "ends", "cost"),
    [
        ([], (5, 5), 10),
        (["walk"], (5, 4), 14),
        (["walk", "sprint"], (5, 3), 22),
        (["walk", "turn right"], (6, 5), 14),
        (["walk", "turn left", "mark"], (4, 5), 15),
        (["walk", "shelter", "eat"], (5, 5), 11),
    ],
)
def test_actions_move_and_cost_as_their_names_say(actions, ends, cost):
    worlds = puppets(*actions)
    worlds.advance(1)
    assert (worlds["square"][0, 0], worlds["energy"][0, 0]) == (square(*ends), 1500 - cost)
    assert (worlds["scent"][0, square(5, 5)] > 0) == ("mark" in actions)


def test_shelter_keeps_off_a_storm():
    for actions, energy in ([], 1480), (["shelter"], 1490):
        worlds = puppets(*actions, storm_cost=10)
        worlds["sky"][:] = 256
        worlds.advance(1)
        assert worlds["energy"][0, 0] == energy


def test_senses_are_relative_to_the_heading():
    worlds = puppets()
    worlds["heading"][:] = 1  # east
    worlds["plant"][0, [square(7, 6), square(5, 3)]] = torch.tensor([1, 2])
    worlds["crowd"][0, square(4, 5)], worlds["scent"][0, square(5, 4)] = 1, 8
    worlds.advance(1)
    seen = {
        name: value
        for name, value in zip(SENSE_NAMES[:40], worlds["senses"][0, 0].tolist(), strict=False)
        if value
    }
    assert seen == {
        "green 2 ahead 1 right": 1,
        "purple 2 left": 1,
        "others behind": 0.5,
        "scent left": 0.25,
    }


def test_every_sense_varies_and_every_action_is_sometimes_taken():
    worlds, senses, outputs = cases.worlds(worse_plant=-0.5, sight_ticks=2), [], []
    for _ in range(30):
        worlds.advance(1)
        senses.append(worlds["senses"][worlds.alive])
        outputs.append(worlds["outputs"][worlds.alive] > 0)
    assert (torch.cat(senses).std(0) > 0).all()
    assert (torch.cat(outputs).float().std(0) > 0).all()


def test_the_plants_swap_their_worth():
    worlds, meals = puppets("eat", worse_plant=-0.5, switch_ticks=2), []
    for _ in range(5):
        worlds["plant"][0, square(5, 5)] = 1
        worlds.advance(1)
        meals.append(worlds["meal"][0, 0].item())
    assert meals == [800, 800, -400, -400, 800]


def test_one_rival_gets_the_plant_and_no_slot_is_favoured():
    worlds, wins = puppets("eat", founders=8, lifespan=10**6), np.zeros(8)
    for _ in range(2000):
        worlds["plant"][0, square(5, 5)] = 1
        worlds.advance(1)
        won = (worlds["meal"][0, :8] > 0).numpy()
        assert (won.sum(), worlds["outbid"].sum()) == (1, 7)
        wins += won
    assert stats.chisquare(wins).pvalue > 0.001


def test_energy_balances_and_the_leak_stays_in_range_on_every_tick():
    worlds = cases.worlds(
        worse_plant=-0.25,
        switch_ticks=40,
        growth=0.2,
        lifespan=200,
        mutation_size=0.3,
        mutation_rate=1,
    )
    start = worlds["energy"].sum(1)
    for _ in range(400):
        worlds.advance(1)
        energy, eaten, poisoned, spent = (
            worlds[name].sum(1) for name in ("energy", "eaten", "poisoned", "spent")
        )
        assert torch.equal(energy, start + eaten - poisoned - spent)
        assert (worlds["energy"] >= 0).all()
        assert torch.equal(
            worlds.state.crowd, worlds["square"][worlds.alive].bincount(minlength=512)
        )
        leak = worlds["genome"][worlds.alive][:, LEAK]
        assert ((leak >= 0.05) & (leak <= 0.95)).all()
    assert worlds["births"].sum() > 100
    assert poisoned.all()


def test_a_child_gets_its_mothers_genome_and_nothing_that_she_learned():
    worlds = cases.worlds([0], 20, mutation_rate=0)
    worlds.laws = worlds.laws._replace(breeds=0)
    worlds["genome"][..., RATE] = 1
    worlds["energy"][worlds.alive] = 10**6
    worlds.advance(30)
    worlds.laws = worlds.laws._replace(breeds=2)
    worlds.advance(1)
    mothers = worlds["genome"][0, worlds["parent"][0, 20:40]]
    assert (worlds["weights"][0, :20] - worlds["genome"][0, :20, :WEIGHTS]).abs().amax(
        1
    ).min() > 0.05
    assert torch.equal(worlds["genome"][0, 20:40], mothers)
    assert torch.equal(worlds["weights"][0, 20:40], mothers[:, :WEIGHTS])
    assert not worlds["trace"][0, 20:40].any()


def test_every_gene_mutates_at_the_set_rate_and_size():
    worlds = puppets("breed", founders=60, mutation_rate=0.3, mutation_size=0.05)
    worlds["genome"][:] = 0.5
    worlds["energy"][worlds.alive] = 4000
    worlds.advance(1)
    changes = worlds["genome"][0, 60:120] - 0.5
    assert changes.any(0).all()
    assert (changes != 0).float().mean() == pytest.approx(0.3, abs=0.01)
    assert changes[changes != 0].std() == pytest.approx(0.05, rel=0.02)
    assert abs(changes.mean()) < 4e-4


def test_holding_memory_still_is_folding_its_drive_into_the_bias():
    held, folded = (cases.worlds([0], plasticity=False, mutation_rate=0) for _ in range(2))
    values = torch.linspace(-0.5, 0.5, HIDDEN)
    held["lesion"][:], held["hidden"][:] = FORGETFUL, values
    matrix = controller.matrices(folded["weights"])[0]
    matrix[..., -1, :] += values @ matrix[..., SENSES:-1, :]
    matrix[..., SENSES:-1, :] = folded["genome"][..., LEAK] = 0
    for worlds in held, folded:
        worlds.advance(5)
    torch.testing.assert_close(held["outputs"], folded["outputs"])


@pytest.mark.parametrize(("lesion", "name"), [(BLIND, "senses"), (FORGETFUL, "hidden")])
def test_a_line_hands_down_its_lesion_and_what_that_holds_still(lesion, name):
    worlds = puppets("breed", founders=2)
    worlds["lesion"][0, 1], worlds[name][0, :2], worlds["energy"][0, :2] = lesion, 0.3, 7000
    worlds.advance(4)
    lines, still = worlds["line"][worlds.alive], (worlds[name][..., :HIDDEN] == 0.3).all(-1)
    assert lines.bincount().tolist() == [4, 4]
    assert torch.equal(still[worlds.alive], lines == 1)
    assert worlds["lived"][0, :3].tolist() == [10, 10, 0]


def test_copies_of_worlds_live_as_the_worlds_do():
    worlds = cases.worlds()
    copies = worlds.copies(3)
    for each in worlds, copies:
        each.advance(150)
    for copy in copies.parts(3):
        for name in "energy", "plant", "hidden", "gained":
            assert torch.equal(copy[name], worlds[name])
    assert torch.equal(worlds["gained"].sum(1), (worlds["eaten"] - worlds["poisoned"]).sum(1))


@pytest.mark.parametrize(("engine", "ticks"), [("numba", 400), ("torch", 15)])
def test_a_worlds_history_ignores_its_batch(engine, ticks):
    together, alone = cases.worlds([3, 4, 5], engine=engine), cases.worlds([4], engine=engine)
    together.advance(ticks)
    alone.advance(7)
    alone.advance(ticks - 7)
    together["square"][1] -= 256
    for name in State._fields[3:]:
        if name != "mother":
            assert torch.equal(together[name][1], alone[name][0]), name
