"""What the report asks of a world, and which contests answer it."""

from dataclasses import dataclass

NULL = "descendants"  # against themselves


@dataclass(frozen=True)
class Question:
    """The answer is yes if descendants displace every one of the `groups`."""

    text: str
    yes: str
    no: str
    groups: list[str]
    controls: list[str]  # contests between built genomes, which the abler must win
    also: list[str]  # groups that are shown, and decide nothing


ADAPTATION = Question(
    "Do controllers that nobody trained adapt?",
    "descendants displace both a blind reflex and founders that mutated without selection",
    "descendants do not displace both a blind reflex and founders that mutated without selection",
    ["reflex", "drift"],
    ["seer against reflex"],
    ["founders"],
)
SIGHT = Question(
    "Do they come to use their sight?",
    "descendants displace both a blind reflex and their own twins that cannot see plants",
    "descendants do not displace both a blind reflex and their own twins that cannot see plants",
    ["reflex", "senses cut"],
    ["seer against reflex", "seer against senses cut"],
    [],
)
MEMORY = Question(
    "Do those that evolve with memory do better?",
    "descendants displace a population that evolved without memory",
    "descendants do not displace a population that evolved without memory",
    ["evolved without memory"],
    ["rememberer against seer"],
    ["memory held"],
)
LEARNING = Question(
    "Do descendants gain by learning?",
    "descendants displace twins that cannot learn, and twins that learn from another's life",
    "descendants do not displace both twins that cannot learn and twins that learn from another's"
    " life",
    ["plasticity off", "plasticity yoked"],
    ["learner against plasticity off", "learner against plasticity yoked"],
    [],
)
INHERITANCE = "Is anything learned inherited?"
REPLAY = "Does a tiny nudge change a world's history?"
FORK = "Which colour does a forked population come to prefer?"

# For a stranger, what each group is.
GROUPS = {
    NULL: "themselves",
    "founders": "founders",
    "drift": "unselected mutants",
    "reflex": "the blind reflex",
    "senses cut": "twins with plant senses cut",
    "evolved without memory": "those evolved without memory",
    "memory held": "twins with memory held still",
    "plasticity off": "twins that cannot learn",
    "plasticity yoked": "twins that learn from another",
    "seer": "the seer",
}


def in_words(control: str) -> str:
    built, _, group = control.partition(" against ")
    return f"built {built} against {GROUPS[group]}"
