"""`leeway.align` keeps the outputs of any module, or refuses it."""

from itertools import permutations

import pytest
import torch
from torch import nn
from torch.nn.utils import parametrize

import leeway
from leeway.training.alignment import rules
from leeway.training.alignment.groups import order_after, reordered
from leeway.training.alignment.model import Model
from tests.training.alignment.zoo import ZOO, Wired, around, inputs_for, made, skip, step

X = inputs_for("perceptron", 50)


def gap(model, a, b):
    a, b = model.weights(a), model.weights(b)
    return sum((a[name] - b[name]).double().square().sum().item() for name in a) ** 0.5


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@torch.no_grad()
@pytest.mark.parametrize("name", [name for name in ZOO if name != "random"])
def test_aligning_keeps_the_function_and_comes_closer(name):
    a, b, x = made(name, 0), made(name, 1), inputs_for(name)
    aligned, unseen = leeway.align(a, b, inputs=x[:3]), x[3:]
    assert (aligned(unseen) - b(unseen)).norm() < 1e-5 * b(unseen).norm()
    before, after = (gap(Model(b), a.state_dict(), each.state_dict()) for each in (b, aligned))
    assert after < before


def moved(state, group, units):
    lengths = {(name, d): n for name, each in state.items() for d, n in enumerate(each.shape)}
    return reordered(state, order_after([(group, torch.tensor(units).numpy())], lengths))


@pytest.mark.parametrize("name", ["batch norm and flatten", "transformer encoder"])
def test_no_swap_of_two_units_comes_closer(name):
    a, b = made(name, 0).state_dict(), made(name, 1)
    model, symmetry = Model(b), leeway.permutations(b, inputs_for(name))
    aligned = symmetry.align(a, b.state_dict())
    least = gap(model, a, aligned)
    for group in symmetry.groups:
        for unit in range(1, group.size):
            swap = [unit, *range(1, unit), 0, *range(unit + 1, group.size)]
            assert gap(model, a, moved(aligned, group, swap)) > least


@pytest.mark.parametrize(
    "middle",
    [lambda: [skip(nn.Linear(4, 4), nn.ReLU())], lambda: [nn.Linear(4, 4), nn.Tanh()] * 2],
    ids=["skip", "shared layer"],
)
def test_narrow_tied_layers_are_aligned_as_by_brute_force(middle):
    for _ in range(5):
        a, b = around(*middle(), width=4), around(*middle(), width=4)
        (group,), model = leeway.permutations(b, X).groups, Model(b)
        every = [moved(b.state_dict(), group, units) for units in permutations(range(4))]
        best = min(gap(model, a.state_dict(), each) for each in every)
        assert gap(model, a.state_dict(), leeway.align(a, b, X).state_dict()) == pytest.approx(best)


@torch.no_grad()
def test_units_that_float32_products_cannot_tell_apart_are_still_matched():
    a = around(nn.LayerNorm(8))
    for weight in a[0].weight, a[0].bias, a[3].weight.T:
        weight[:] = weight[0] + 1e-6 * torch.randn_like(weight)
    symmetry = leeway.permutations(a, X)
    back = symmetry.align(a.state_dict(), symmetry.shuffled(a.state_dict()))
    assert gap(Model(a), a.state_dict(), back) == 0


def test_heads_that_are_mixed_share_one_order():
    module = around(step(lambda x: x.unflatten(1, (2, 4)).flip(1).flatten(1)))
    assert leeway.permutations(module, X).sizes == [4]


def test_a_wrong_rule_costs_a_group_and_not_the_outputs(monkeypatch):
    monkeypatch.setitem(rules._RULES, "cumsum", rules._elementwise)
    assert leeway.permutations(made("cumulative sum", 0), X).sizes == [5, 8]


def test_the_share_counts_each_weight_that_can_move_once():
    assert leeway.permutations(around()).share == pytest.approx(1 - 2 / 50)
    partly = leeway.permutations(made("unknown", 0), X)
    assert partly.share == pytest.approx(1 - (32 + 2) / (32 + 45 + 48 + 18))
    assert "2 groups, which move 76.2% of its weights; there is no rule for _fft" in repr(partly)


def test_a_linear_model_has_nothing_to_move():
    a, b = nn.Linear(3, 2), nn.Linear(3, 2)
    assert leeway.permutations(b, X).share == 0
    assert torch.equal(leeway.align(a, b, X).weight, b.weight)


def test_a_module_that_an_unknown_operation_fixes_is_refused_by_name():
    class Triangular(nn.Module):
        def forward(self, weight):
            return weight.tril()

    module = around()
    parametrize.register_parametrization(module[0], "weight", Triangular())
    with pytest.raises(leeway.LeewayError, match="no rule for how tril"):
        leeway.align(around(), module)


def gated(rare):
    def wiring(x, first, extra, last):
        hidden = first(x).tanh()
        return last(rare(hidden, extra) if x.max() > 10 else hidden)

    return wiring


def test_inputs_that_leave_parameters_unused_are_refused():
    wiring = gated(lambda hidden, extra: hidden + extra(hidden))
    a, b = (Wired(wiring, nn.Linear(3, 8), nn.Linear(8, 8), nn.Linear(8, 2)) for _ in range(2))
    with pytest.raises(leeway.LeewayError, match=r"depend on parts\.1\.weight, parts\.1\.bias"):
        leeway.align(a, b, X)
    rare = X.clone()
    rare[17] = 20
    for x in X, rare:
        torch.testing.assert_close(leeway.align(a, b, rare)(x), b(x))


def test_a_branch_that_was_not_recorded_fails_the_check():
    wiring = gated(lambda hidden, _: hidden.flip(1))
    a, b = (Wired(wiring, nn.Linear(3, 8), nn.Identity(), nn.Linear(8, 2)) for _ in range(2))
    rare = X.clone()
    rare[17] = 20
    with pytest.raises(leeway.LeewayError, match="moved its outputs by"):
        leeway.align(a, b, rare)


def test_rounding_alone_does_not_fail_the_check():
    a, b = (around(nn.LayerNorm(8), nn.Linear(8, 8), step(lambda x: (1e4 * x).sin())) for _ in "ab")
    aligned = leeway.align(a, b, X)
    assert (aligned(X) - b(X)).norm() > 1e-5 * b(X).norm()
    torch.testing.assert_close(aligned.double()(X.double()), b.double()(X.double()))


class Masked(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.classes = nn.Embedding(9, 8), nn.Linear(8, 2)
        self.encoder = nn.TransformerEncoder(
            nn.TransformerEncoderLayer(8, 2, 6, batch_first=True), 1
        )

    def forward(self, tokens, padding):
        hidden = self.encoder(self.words(tokens), src_key_padding_mask=padding)
        return {"logits": self.classes(hidden[:, 0]), "tokens": tokens}


@pytest.mark.filterwarnings("ignore:The PyTorch API of nested tensors")
def test_several_inputs_go_as_a_tuple_or_a_dict():
    a, b = Masked().eval(), Masked().eval()
    tokens, padding = torch.randint(9, (4, 5)), torch.arange(5) > torch.arange(1, 5)[:, None]
    for inputs in (tokens, padding), {"padding": padding.numpy(), "tokens": tokens.tolist()}:
        assert sorted(leeway.permutations(b, inputs).sizes) == [2, 4, 4, 4, 4, 6, 8]
        torch.testing.assert_close(leeway.align(a, b, inputs)(tokens, padding), b(tokens, padding))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.float64])
def test_the_users_modules_and_random_numbers_are_left_alone(dtype):
    name = "batch norm and flatten"
    a, b, x = made(name, 0).to(dtype), made(name, 1).to(dtype).train(), inputs_for(name)
    random, state = torch.get_rng_state(), {k: v.clone() for k, v in b.state_dict().items()}
    aligned = leeway.align(a, b, x)
    assert torch.equal(torch.get_rng_state(), random)
    torch.testing.assert_close(dict(b.state_dict()), state, rtol=0, atol=0)
    for module in b, aligned:
        assert module[1].training and module[0].weight.requires_grad
        assert module[0].weight.dtype == dtype


def test_a_pruned_weight_has_moved_before_the_copy_next_runs():
    aligned = leeway.align(made("pruned", 0), made("pruned", 1))
    assert torch.equal(aligned[2].weight, aligned[2].weight_orig * aligned[2].weight_mask)


@pytest.mark.parametrize(
    ("b", "inputs", "message"),
    [
        (made("GRU", 1), None, "needs inputs="),
        (made("GRU", 1), X[:, :2], r"Wired failed on inputs of torch.float32 of shape \(2, 2\)"),
        (made("GRU", 1), (X, X[:4]), r"equally many rows, not \[50, 4\]"),
        (made("RNN", 1), X, r"weight_ih_l0 is \(24, 3\) in the first, and \(8, 3\)"),
        (made("GRU", 1).state_dict(), X, "must be a torch.nn.Module"),
        (nn.LazyLinear(2), X, "no values yet"),
    ],
)
def test_bad_arguments_are_refused(b, inputs, message):
    with pytest.raises(leeway.LeewayError, match=message):
        leeway.align(made("GRU", 0), b, inputs)
