import pytest
import yaml

from leeway import LeewayError
from leeway.validation import SUBJECTS, read_study

PIECEWISE, RANDOM = {"name": "a", "kind": "piecewise"}, {"name": "a", "kind": "random"}
EVOLVED = {"name": "a", "kind": "evolved"}


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"seed": 3}, "seed: unknown key; did you mean seeds?"),
        ({"gains": [1]}, "gains: unknown key; it belongs under `decision`"),
        ({"seeds": 0}, "seeds: should be a count from 1 to 10000"),
        ({"seeds": True}, "seeds: should be a count"),
        ({"seeds": [1, 1]}, "seeds: lists 1 more than once"),
        ({"device": "gpu"}, "device: should be 'auto', 'cpu' or 'cuda'"),
        ({"results": "a{b}"}, "results: cannot hold '{'"),
        ({"training": None}, "training: should hold `key: value` settings"),
        ({"training": {"dropout": 0.1}}, "training.dropout: should be a list, such as [0.1]"),
        (
            {"training": {"dropout": [1]}},
            "training.dropout[0]: should be less than or equal to 0.99",
        ),
        (
            {"training": {"metrics": ["l2"]}},
            "training.metrics[0]: should be one of aligned, barrier",
        ),
        ({"training": {"metrics": ["no.py:f"]}}, "training.metrics[0]: there is no file no.py"),
        (
            {"training": {"targets": [{"name": "a", "kind": "automaton", "rules": 30}]}},
            "training.targets[0].rules: unknown key; did you mean rule?",
        ),
        (
            {"training": {"targets": [{"name": "a", "kind": "automata"}]}},
            "targets[0].kind: should be one of",
        ),
        (
            {"training": {"targets": [{"kind": "piecewise"}]}},
            "training.targets[0].name: is missing",
        ),
        (
            {"training": {"targets": [PIECEWISE, PIECEWISE | {"name": "A"}]}},
            "2 entries are named a",
        ),
        *(
            (
                {"training": {"targets": [PIECEWISE | {"name": name}]}},
                "name: becomes part of file names",
            )
            for name in ("a b", "../a", "<b>", "it's", "=1")
        ),
        ({"decision": {"trials": 100}}, "decision.trials: should be greater than or equal to 126"),
        ({"decision": {"noises": [float("nan")]}}, "decision.noises[0]: should be a finite number"),
        (
            {"decision": {"weights": {"horizen": 1}}},
            "decision.weights.horizen: unknown key; did you mean horizon?",
        ),
        (
            {"decision": {"networks": [RANDOM | {"units": 10**5}]}},
            "units: should be less than or equal to 8192",
        ),
        (
            {"decision": {"dt": 0.3, "networks": [RANDOM]}},
            "settle_time (50) is not a multiple of dt (0.3)",
        ),
        (
            {"decision": {"gains": [30], "networks": [RANDOM]}},
            "too large a step to be stable at gain 30; set dt to at most 0.0613",
        ),
        ({"decision": {"networks": [EVOLVED | {"world": "x"}]}}, "evolution.worlds has no x"),
        (
            {"evolution": {"worlds": [{"name": "a", "size": 50}]}},
            "worlds[0].size: should be 16, 32, 64, 128 or 256",
        ),
    ],
)
def test_a_mistake_is_named_with_its_fix(config, message):
    with pytest.raises(LeewayError) as refusal:
        read_study(config)
    assert message in str(refusal.value)


def test_the_nearest_level_that_sets_a_key_wins():
    targets = [PIECEWISE, {"name": "b", "kind": "automaton", "seeds": [7], "patience": 1}]
    study = read_study({"seeds": 2, "training": {"patience": 5, "targets": targets}})
    assert [(t.seeds, t.patience, t.hidden) for t in study.training.targets] == [
        ([0, 1], 5, [5, 5]),
        ([7], 1, [64, 64]),
    ]


def test_evolved_networks_follow_the_first_world_or_are_skipped():
    config = {"decision": {"dt": 0.05, "networks": [EVOLVED]}}
    assert read_study(config).decision.networks == []
    (network,) = read_study(
        config | {"evolution": {"seeds": 3, "worlds": [{"name": "w"}]}}
    ).decision.networks
    assert (network.world, network.seeds, network.dt) == ("w", [0, 1, 2], 1)


def test_the_config_file_repeats_no_default(pytestconfig):
    config = yaml.safe_load((pytestconfig.rootpath / "config.yaml").read_text())
    for experiment, subjects in SUBJECTS.items():
        assert config[experiment].pop(subjects)
    assert not any(config.values())
