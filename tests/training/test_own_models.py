"""Any torch model, data, loss and optimizer, against plain torch and against themselves."""

from copy import deepcopy

import numpy as np
import pytest
import torch
import xarray as xr
from torch import nn
from torch.nn.functional import cross_entropy, huber_loss, scaled_dot_product_attention
from torch.nn.utils import parameters_to_vector

import leeway
from leeway.compute.streams import shuffles, stream_keys
from leeway.jobs.job import Job
from leeway.report.plan import figures_in
from leeway.store.saves import Saves
from leeway.training.report import figures
from leeway.training.report.flags import comparison_flags, run_flags
from leeway.training.report.paths import stability
from leeway.training.report.section import target_section
from leeway.training.targets.rows import fixed_shuffle, last_fifth
from tests.store.test_saves import Fatal
from tests.training.own_models import BRIEF, CNN, SGD, Noisy, Recurrent, cnn, images, tokens

X, Y = (torch.tensor(each) for each in images())
X, HELD_OUT = X.float(), last_fifth(fixed_shuffle(len(X)))
TWINS = {"twins": ["init", "order", "masks", "nudge", "none"], "late_orders": [0.5]}
LINE = {"kind": "function", "call": lambda: (X.flatten(1), X.flatten(1)[:, 0] - 1)}
OTHERS = ["Adadelta", "Adafactor", "Adagrad", "Adam", "AdamW", "ASGD", "NAdam", "RMSprop", "Rprop"]


@pytest.mark.parametrize("optimizer", [SGD, *({"name": name} for name in OTHERS)], ids=str)
def test_a_run_is_what_a_plain_loop_gives(optimizer):
    settings = BRIEF | {"seeds": [3], "dropout": [0], "schedule": "cosine", "optimizer": optimizer}
    results = leeway.train(CNN, compare=False, **settings)
    torch.manual_seed(3)
    module, options = cnn(dropout=0), dict(optimizer)
    own = getattr(torch.optim, options.pop("name"))(module.parameters(), lr=0.05, **options)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(own, 16)
    for done in range(4):
        order = shuffles(stream_keys([3], "order"), torch.tensor([done]), 65)[0]
        for rows in order.split([16, 16, 16, 17]):  # a last row joins the batch before
            own.zero_grad()
            cross_entropy(module(X[~HELD_OUT][rows]), Y[~HELD_OUT][rows]).backward()
            own.step()
            schedule.step()
    loaded = leeway.load_network(results, 3)
    # A bias before batch norm has a gradient of pure rounding, which some optimizers magnify.
    for name in "0.weight", "1.running_var", "1.num_batches_tracked", "5.weight":
        torch.testing.assert_close(
            loaded.state_dict()[name], module.state_dict()[name], atol=1e-4, rtol=0
        )
    outputs = loaded(X[HELD_OUT])
    assert results["test_loss"][0, 0, -1] == pytest.approx(
        cross_entropy(outputs, Y[HELD_OUT]).item()
    )
    assert results["accuracy"].item() == (outputs.argmax(1) == Y[HELD_OUT]).double().mean()
    assert (results["rounds"].item(), results["converged"].item()) == (4, True)


class Skipping(nn.Module):
    def __init__(self):
        super().__init__()
        self.always, self.sometimes = nn.Linear(12, 3), nn.Linear(12, 3)

    def forward(self, x):
        x = x.flatten(1)
        return self.always(x) + (self.sometimes(x) if x[0, 0] > 0 else 0)


def test_adam_gives_a_plain_loops_bits_when_batches_skip_a_layer():
    results = leeway.train(CNN | {"model": Skipping}, compare=False, **BRIEF | {"seeds": [3]})
    torch.manual_seed(3)
    module = Skipping()
    adam = torch.optim.Adam(module.parameters(), lr=0.05, fused=True)
    for done in range(4):
        order = shuffles(stream_keys([3], "order"), torch.tensor([done]), 65)[0]
        for rows in order.split([16, 16, 16, 17]):
            adam.zero_grad()
            cross_entropy(module(X[~HELD_OUT][rows]), Y[~HELD_OUT][rows]).backward()
            adam.step()
    assert 2 < adam.state[module.sometimes.weight]["step"] < 14
    wanted = parameters_to_vector(module.parameters()).detach()
    np.testing.assert_array_equal(results["weights"][0, 0, -1], wanted)


@pytest.mark.parametrize("mesh", [False, True])
def test_the_perceptron_learns_alike_on_its_kernels_and_as_a_module(mesh):
    target = {"kind": "logistic", "rows": 200, "hidden": [5, 5], "mesh": mesh, "activation": "tanh"}
    settings = {"rounds": 3, "seeds": 2, "dropout": [0], "schedule": "linear", "compare": False}
    fused = leeway.train(target, **settings)
    eager = leeway.train(target, optimizer={"name": "Adam", "eps": 1e-8}, **settings)
    assert (fused.attrs["engine"], eager.attrs["engine"]) == ("numba", "torch")
    xr.testing.assert_allclose(fused[["weights", "loss"]], eager[["weights", "loss"]], atol=1e-5)


@pytest.fixture(scope="module", params=[images, Noisy], ids=["arrays", "a Dataset"])
def study(request):
    return CNN | {"call": request.param}, BRIEF | TWINS | {"optimizer": SGD, "strengths": [0.3]}


@pytest.fixture(scope="module")
def whole(study):
    return leeway.train(study[0], **study[1] | {"masks": 4})


def test_each_twin_differs_in_its_one_thing(whole):
    assert whole["dropout"].values.tolist() == [0.25]
    assert (whole["twin_distance"].sel(twin="none").fillna(0) == 0).all()
    assert whole["twin_distance"].sel(twin="none", progress=1).notnull().all()
    assert (whole["twin_accuracy_change"].sel(twin="none") == 0).all()
    raw = whole["twin_distance"].sel(metric="raw")
    assert (raw.sel(twin=["order", "masks"], progress=0) == 0).all()
    assert (raw.sel(twin=["init", "order", "masks", "order_50"], progress=1) > 1e-3).all()
    assert (raw.sel(twin="order_50", progress=0.5) == 0).all()
    np.testing.assert_allclose(raw.sel(twin="nudge", progress=0), 1e-6 * 52**0.5, rtol=0.35)
    assert whole["leeway"].notnull().all()
    assert (whole["variance_within"] > 0).all()
    assert whole["permutable_share"] == pytest.approx(1 - 3 / 67)


def test_neither_company_nor_resuming_changes_a_bit(study, whole, monkeypatch, tmp_path):
    compute, before = Job.compute, torch.get_rng_state()

    def twice(job, result_of, saves):
        if job.resumes:
            with pytest.raises(KeyboardInterrupt):
                compute(job, result_of, Fatal(tmp_path / job.function[-6:] / "state-0", 0))
        return compute(job, result_of, Saves(tmp_path / job.function[-6:] / "state-0"))

    monkeypatch.setattr(Job, "compute", twice)
    alone = leeway.train(study[0], **study[1] | {"seeds": [1], "metrics": ["raw"]})
    for name in "weights", "round_loss", "twin_gap", "twin_loss_change", "reason_response":
        np.testing.assert_array_equal(alone[name], whole[name].sel(seed=[1]))
    assert torch.equal(before, torch.get_rng_state())


def test_the_measures_of_classifiers_are_those_of_the_loaded_modules():
    results = leeway.train(CNN, **BRIEF)
    a, b = (leeway.load_network(results, seed) for seed in (0, 1))
    final = results["distance"].sel(progress=1).squeeze()
    assert final.sel(metric="disagreement") == np.mean(
        (a(X[HELD_OUT]).argmax(1) != b(X[HELD_OUT]).argmax(1)).numpy()
    )
    gap = parameters_to_vector(a.parameters()) - parameters_to_vector(b.parameters())
    assert final.sel(metric="raw") == pytest.approx(gap.norm().item())

    for mine, theirs in zip(a.parameters(), b.parameters(), strict=True):
        mine.data = (mine + theirs).data / 2
    a[1].train().momentum = 1
    a(X[~HELD_OUT])
    middle = results.sel(alignment="as they are", along=0.5).squeeze()
    outputs = a.eval()(X[HELD_OUT])
    assert middle["path_loss"] == pytest.approx(cross_entropy(outputs, Y[HELD_OUT]).item(), 1e-4)
    assert middle["path_error"] == (outputs.argmax(1) != Y[HELD_OUT]).double().mean()
    curve = results["path_error"].sel(alignment="aligned").values.ravel()
    rise = (curve - np.linspace(curve[0], curve[-1], 9)).max()
    assert final.sel(metric="error_barrier") == pytest.approx(rise)


def test_a_recurrent_model_learns_a_class_for_each_token():
    target = {"kind": "function", "call": tokens, "model": Recurrent, "loss": "cross_entropy"}
    results = leeway.train(target, strengths=[0.3], **BRIEF | {"rounds": 6})
    x, y = (torch.tensor(each) for each in tokens())
    held_out = last_fifth(fixed_shuffle(len(x)))
    torch.manual_seed(0)
    (module := Recurrent())(x)
    adam = torch.optim.Adam(module.parameters(), 0.05)
    for done in range(6):
        for rows in shuffles(stream_keys([0], "order"), torch.tensor([done]), 200)[0].split(16):
            adam.zero_grad()
            cross_entropy(module(x[~held_out][rows])[0].mT, y[~held_out][rows]).backward()
            adam.step()
    right = (module(x[held_out])[0].argmax(-1) == y[held_out])[:, 1:]
    assert results["accuracy"][0, 0] == pytest.approx(right.double().mean().item(), abs=0.011)
    assert results["accuracy"].min() > 0.75
    assert results["majority_accuracy"] < 0.4
    assert results["distance"].sel(progress=1).notnull().all()
    assert (results["pairs_per_reason"] == 4 * 5).all()
    assert "fits" not in target_section(results, figures_in(figures)).figures


def test_ones_own_loss_and_schedule_are_used():
    own = {"loss": huber_loss, "schedule": lambda done: float(done < 0.5), "strengths": [0.3]}
    results = leeway.train(LINE, dropout=[0], **BRIEF | own)
    outputs = leeway.load_network(results, 0)(X[HELD_OUT].flatten(1))[:, 0]
    wanted = huber_loss(outputs, X[HELD_OUT].flatten(1)[:, 0] - 1).item()
    assert results["test_loss"][0, 0, -1] == pytest.approx(wanted, 1e-5)
    assert results["path_loss"][0, 0, 0, 0] == pytest.approx(wanted, 1e-5)
    xr.testing.assert_equal(*(results["weights"].sel(progress=at, drop=True) for at in (0.5, 1)))
    assert results["leeway"].notnull().all()


def test_logits_under_ones_own_loss_are_not_taken_for_the_targets():
    target = {"kind": "function", "call": lambda: (X.flatten(1), (Y > 0).float())}
    loss = nn.functional.binary_cross_entropy_with_logits
    results = leeway.train(target, loss=loss, strengths=[0.3], metrics=[], **BRIEF)
    assert results["leeway"].isnull().all()
    assert "fit" not in results


def test_an_argument_of_the_model_is_swept():
    sweep, settings = {"arguments.width": [2, 5]}, BRIEF | {"arguments": {"dropout": 0}}
    results = leeway.train(
        CNN | {"arguments": {"dropout": 0}}, sweep=sweep, metrics=["raw"], **BRIEF
    )
    module = leeway.load_network(results.sel(swept_width=5), 1)
    assert (module[0].out_channels, module[3].p) == (5, 0)
    alone = leeway.train(CNN, compare=False, **settings | {"arguments": {"dropout": 0, "width": 5}})
    np.testing.assert_array_equal(leeway.at_point(results, width=5)["weights"], alone["weights"])


class Faulty(nn.Linear):
    def __init__(self, fault):
        super().__init__(12, 3)
        self.fault, self.calls = fault, 0
        self.offset = torch.randn(3) if fault == "loose" else 0
        self.shifted = lambda outputs: outputs + self.bias
        self.spare = nn.Linear(2, 2) if fault == "unused" else None

    def forward(self, x):
        self.calls += self.training
        outputs = super().forward(x.flatten(1)) + self.offset
        match self.fault:
            case "counts":
                return outputs * self.calls
            case "shape":
                return outputs[:, :2]
            case "nan":
                return outputs / 0
            case "racing":
                return outputs.clone().put_(torch.tensor([0]), outputs[0, :1])
            case "drops":
                return nn.functional.dropout(outputs, 0.4, self.training)
            case "attends":
                heads = outputs[:, :, None]
                rate = 0.4 * self.training
                return scaled_dot_product_attention(heads, heads, heads, dropout_p=rate)[..., 0]
            case "closure":
                return self.shifted(outputs)
            case "raises":
                raise KeyError("oops")
        return outputs


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("raises", r"Faulty failed: KeyError"),
        ("shape", r"from Faulty returns the shape \(7, 2\). It should be \(7, 3\)"),
        ("nan", "outputs of Faulty are not finite"),
        ("loose", "from Faulty give other outputs .* register_buffer"),
        ("counts", "Training with Faulty does not repeat"),
        ("racing", "Faulty failed: RuntimeError: put_ does not have a deterministic"),
        ("closure", "Comparing Faulty: A copy of the module still uses the original's weights"),
        ("unused", r"Comparing Faulty: .*spare.weight.*metrics: \[raw"),
    ],
)
def test_a_faulty_model_is_refused_before_any_job(fault, words, monkeypatch):
    monkeypatch.setattr(Job, "compute", None)
    with pytest.raises(leeway.LeewayError, match=words):
        leeway.train(CNN | {"model": Faulty, "arguments": {"fault": fault}}, **BRIEF)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"optimizer": "Adamm"}, "torch.optim has no Adamm; choose from ASGD, Adadelta"),
        ({"optimizer": {"name": "SGD", "momentom": 1}}, "SGD has no option momentom"),
        ({"optimizer": {"name": "SGD", "momentum": -1}}, "SGD refuses `optimizer`"),
        ({"schedule": "cosine"}, "set rounds"),
        ({"hidden": [3]}, "hidden has no effect beside model"),
        ({"rounds": 2, "patience": 3}, "patience has no effect beside rounds"),
        ({"sweep": {"width": [2]}}, "write arguments.width"),
        ({"model": nn.Linear(12, 3)}, "Linear that is already built"),
        ({"model": lambda: 3}, "must return a torch.nn.Module"),
        ({"model": lambda: Faulty(""), "dropout": [0.1]}, r"has none.*`dropout: \[0\]`"),
        ({"loss": lambda outputs, targets: outputs}, "the loss is not one number"),
        ({"model": None, "call": Noisy}, "is augmented, and only your own `model`"),
    ],
)
def test_bad_settings_name_their_fix(settings, words):
    with pytest.raises(leeway.LeewayError, match=words):
        leeway.train(CNN | settings)


def test_layers_from_outside_the_function_are_refused_and_left_alone():
    backbone, table = cnn(), torch.ones(3, 12)
    with pytest.raises(leeway.LeewayError, match=r"share 0\.0\.weight.*deepcopy"):
        leeway.train(CNN | {"model": lambda: nn.Sequential(backbone, nn.Linear(3, 3))}, **BRIEF)
    assert backbone[3].p == 0.25

    def on_the_table():
        module = Faulty("")
        module.weight = nn.Parameter(table)
        return module

    with pytest.raises(leeway.LeewayError, match="share weight"):
        leeway.train(CNN | {"model": on_the_table}, **BRIEF)

    results = leeway.train(CNN | {"model": lambda: deepcopy(backbone)}, metrics=["raw"], **BRIEF)
    assert "start alike" in comparison_flags(results)[0]


def test_stability_is_told_by_when_the_shuffles_really_changed():
    results = leeway.train(CNN, late_orders=[0.1, 0.3, 0.9], metrics=["raw"], **BRIEF)
    assert results["twin_distance"].sel(twin="order_90").max() == 0
    table = stability(results).set_index("twin")
    assert table["progress"].to_dict() == {"order_10": 0, "order_30": 0.25}
    assert not comparison_flags(results)


@pytest.mark.parametrize("fault", ["drops", "attends"])
def test_dropout_outside_a_layer_is_named_and_left_alone(fault):
    target = CNN | {"model": lambda: nn.Sequential(nn.Dropout(0), Faulty(fault))}
    results = leeway.train(target, metrics=[], **BRIEF | {"masks": 3})
    assert (results["variance_within"].sel(dropout=0.4) > 0).all()
    assert leeway.load_network(results, 0)[0].p == 0
    with pytest.raises(leeway.LeewayError, match="dropout outside them"):
        leeway.train(target, dropout=[0])


def test_errors_and_flags_name_the_users_file(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from torch import nn\ndef line(size):\n    return nn.Linear(12, size)\n"
    )
    target = LINE | {"model": f"{tmp_path}/mine.py:line", "optimizer": "SGD"}
    with pytest.raises(leeway.LeewayError, match=r"mine\.py:line failed at line 3"):
        leeway.train(target | {"arguments": {"size": -1}})
    results = leeway.train(target, arguments={"size": 1}, **BRIEF | {"learning_rate": 1e9})
    assert "mine.py:line blew up" in str(run_flags(results)[0])
    assert leeway.load_network(results.drop_encoding(), 0, progress=0).out_features == 1
