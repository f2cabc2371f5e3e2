"""The words that a stranger would not know, which the report explains where they appear."""

import re
from collections.abc import Iterable

TERMS = {
    "cell": "One combination of settings, such as a gain with a noise.",
    "nudge": "A change too small to matter, unless the system itself amplifies it.",
    "twin": "A copy of a run that differs from it in one thing.",
    "round": "One pass through the training data.",
    "dropout": "The share of units that are silenced at random while a network learns.",
    "held-out": "Of data that the network was not trained on.",
    "relative distance": "The gap between two networks' matched weights, over their size.",
    "function distance": "How far apart two networks' outputs are.",
    "skill": "1 for an exact prediction, and 0 for one as good as the other seeds' mean.",
    "gain": "A factor on all recurrent weights. Raising it brings chaos.",
    "exponent": "How fast a small difference grows. Above 0 is chaos.",
    "coherence": "The strength of the evidence, from none to certain.",
    "τ": "A unit's time constant, in which a network's time is counted.",
    "pulse": "A brief input for one side.",
    "horizon": "How long a pulse of input still steers the choice.",
    "readout": "The number, taken from the units, whose sign is the choice.",
    "decoded": "Chosen by a readout that was fitted to the units, and not by the network itself.",
    "distractor": "A second stream of input, which has no bearing on the right answer.",
    "responsive": "Steered by a pulse for at least as long as it takes to decide.",
    "tick": "One step of a world's time.",
    "founder": "One of the random controllers that a world starts with.",
    "intake": "The energy that an organism eats in a tick.",
    "plasticity": "Change in an organism's weights during its own life.",
}


def terms_in(texts: Iterable[str]) -> dict[str, str]:
    text = " ".join(texts)
    return {
        term: meaning
        for term, meaning in TERMS.items()
        if re.search(rf"\b{term}s?\b", text, re.IGNORECASE)
    }
