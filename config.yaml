# The full study. Whatever it does not set has its default, and docs/settings.md lists them all.
# An overlay (--configfile mine.yaml) names only what it changes: lists replace lists, and an empty
# list of targets, networks or worlds switches that experiment off.

# 1. Do networks that learn the same thing end up in the same place?
training:
  targets:
    - {name: piecewise, kind: piecewise}
    - {name: mesh, kind: piecewise, mesh: true, hidden: [12, 12, 12], initial_weights: he}
    - name: widths # is a nudge amplified by the target, or by the network's size?
      kind: piecewise
      initial_weights: he # as for the automata
      sweep: {hidden: [[5, 5], [16, 16], [64, 64]]}
      metrics: [relative, function]
      twins: [order, nudge]
      late_nudges: []
      strengths: [0.1]
    - {name: logistic-3, kind: logistic, steps: 3}
    - {name: rule110-1, kind: automaton, rule: 110, steps: 1}
    - {name: rule110-2, kind: automaton, rule: 110, steps: 2}
    - {name: rule110-4, kind: automaton, rule: 110, steps: 4}
    - {name: rule110-8, kind: automaton, rule: 110, steps: 8}
    - {name: rule184-4, kind: automaton, rule: 184, steps: 4} # traffic, which is simple
    - {name: rule90-7, kind: automaton, rule: 90, steps: 7} # has a closed form, but a parity

# 2. How much chaos can a network bear and still answer to evidence?
decision:
  networks:
    - {name: random, kind: random, units: 256}
    - {name: trained, kind: trained, units: 256, fixed_points: [{gain: 1, noise: 0.2}]}
    - {name: context, kind: trained, units: 128, task: context, fixed_points: [{gain: 1, noise: 0.2}]}
    # Controllers from the first world below. They are skipped when there is none.
    - {name: founders, kind: evolved, group: founders}
    - {name: descendants, kind: evolved, group: descendants}

# 3. Do controllers that nobody trained adapt?
evolution:
  worlds:
    - {name: seasons} # half of the plants are poison, so sight pays
    - {name: nights} # plants show on one tick in three, so memory pays
    - {name: switching} # which plant is poison changes, so learning pays
