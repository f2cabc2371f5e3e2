# One's own target, metric, connectome and module, and a contrast.
results: results/own
seeds: 6

training:
  metrics: [aligned, function, examples/spiral.py:widest_gap]
  twins: [init, nudge]
  late_nudges: []
  strengths: []
  targets:
    - {name: spiral, kind: function, call: examples/spiral.py:make, hidden: [16, 16], activation: tanh}

decision:
  gains: [0.5, 1, 2, 4]
  noises: [0, 0.1]
  trials: 252
  networks:
    - &ring
      name: ring
      kind: file
      path: examples/ring.csv
      inhibitory: [I1, I2, I3, I4]
      input_units: [S1, S2, S3, S4]
      readout_units: [M1, M2, M3, M4]
    - {<<: *ring, name: rewired, rewire: true, against: ring} # the null model, less the real wiring
    - {name: gru, kind: module, call: examples/gru.py:make}

evolution:
  worlds: []
