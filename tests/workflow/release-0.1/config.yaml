# The full study. An overlay (--configfile mine.yaml) names only what it changes: lists replace
# lists, and an empty list of targets, networks or worlds switches that experiment off.
# docs/settings.md describes every key, those left out here too.

results: results
device: auto # or cpu, cuda
seeds: 32 # a count or a list; an experiment, target, network or world may set its own

# 1. Do networks that learn the same thing end up in the same place?
# A target may set any of these for itself, and also hidden, activation and mesh.
training:
  dropout: [0, 0.1]
  learning_rate: 0.001 # Adam
  betas: [0.9, 0.999]
  batch_size: 64
  min_change: 0.001 # a smaller fall in a round's loss is no progress
  patience: 40 # rounds without progress until a run has converged
  max_rounds: 2000
  metrics: [raw, sorted, hungarian, aligned, relative, function, cka, barrier]
  twins: [init, order, masks, nudge, none] # each costs as much as the main runs
  late_nudges: [0.1, 0.3, 0.5] # shares of training; so does each of these
  nudge_size: 1.0e-6
  masks: 100 # for Monte Carlo dropout
  seeds_per_job: 32
  targets:
    - {name: piecewise, kind: piecewise}
    - {name: logistic-3, kind: logistic, steps: 3}
    - {name: rule110-1, kind: automaton, rule: 110, steps: 1}
    - {name: rule110-2, kind: automaton, rule: 110, steps: 2}
    - {name: rule110-4, kind: automaton, rule: 110, steps: 4}
    - {name: rule110-8, kind: automaton, rule: 110, steps: 8}
    - {name: rule184-4, kind: automaton, rule: 184, steps: 4} # traffic, which is simple
    - {name: rule90-7, kind: automaton, rule: 90, steps: 7} # has a closed form, but a parity

# 2. How much chaos can a network bear and still answer to evidence?
# Times are in membrane constants. A network may set any of these for itself.
decision:
  # Append to refine the grid: full tiles are kept, and the order does not matter.
  gains: [0.5, 0.7, 0.85, 0.95, 1, 1.1, 1.25, 1.5, 1.75, 2, 2.5, 3]
  noises: [0, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 1]
  trials: 2016 # a cell; at least 126
  dt: 0.1
  settle_time: 50
  trial_time: 20
  frame_time: 0.5
  frame_size: 0.2
  coherences: [0, 0.032, 0.064, 0.128, 0.256, 0.512, 1]
  readout: fitted # or random, unit
  readout_noise: 0.01
  chaos_time: 100
  nudge: 0.001
  pulse_size: 0.5
  max_lag: 39
  # Changing these runs no simulation.
  lapse: false
  windows: [1, 2, 5, 10, 20]
  weights: {horizon: 1, mutual_information: 1, slope: 1, flexibility: 1, ftle: 0}
  seeds_per_job: 16
  gains_per_job: 12
  noises_per_job: 8
  networks:
    - {name: random, kind: random, units: 256}
    - {name: trained, kind: trained, units: 256}
    # Controllers from the first world below. They are skipped when there is none.
    - {name: founders, kind: evolved, group: founders}
    - {name: descendants, kind: evolved, group: descendants}

# 3. Controllers that nobody trained. A world may set any of these for itself.
evolution:
  ticks: 100000 # raise it to continue from where the run ended
  size: 64 # holds about 1,000 organisms
  mutation_rate: 0.1
  mutation_size: 0.1
  plasticity: true
  sample: 128 # genomes in each test
  test_ticks: 600
  seeds_per_job: 32
  worlds:
    - {name: seasons}
    - {name: nights, sight_ticks: 3} # plants show on one tick in three, so memory pays
    - {name: switching, worse_plant: -0.5, switch_ticks: 150, growth: 0.04} # the poison changes
