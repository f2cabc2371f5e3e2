# Every experiment at laptop size.
results: results/demo

training:
  targets:
    - {name: piecewise, kind: piecewise, strengths: [0.1]}
    - name: rule110-2
      kind: automaton
      steps: 2
      seeds: 6
      dropout: [0]
      rows: 8192
      twins: [order, nudge]
      late_nudges: []
      strengths: [0.1]
    - {name: sunspots, kind: table, path: examples/sunspots.csv, outputs: [SUNACTIVITY], lags: 8, seeds: 8, strengths: []}

decision:
  seeds: 6
  gains: [0.5, 1, 1.5, 2, 3, 4]
  noises: [0, 0.2, 0.5]
  trials: 504
  networks:
    - {name: random, kind: random, units: 64, seeds_per_job: 3}
    - {name: founders, kind: evolved, group: founders, gains: [0.5, 1, 2, 4], noises: [0, 0.05]}
    - {name: descendants, kind: evolved, group: descendants, gains: [0.5, 1, 2, 4], noises: [0, 0.05]}

evolution:
  seeds: 6
  ticks: 10000
  sample: 32
  test_ticks: 1000
  worlds:
    - {name: seasons}
