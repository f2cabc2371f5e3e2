# One's own model: does the barrier between seeds fall as a CNN gets wider?
results: results/cnn

training:
  targets:
    - name: cnn
      kind: function
      call: examples/cnn.py:images
      model: examples/cnn.py:network
      loss: cross_entropy
      optimizer: {name: SGD, momentum: 0.9, weight_decay: 5.0e-4}
      learning_rate: 0.1
      schedule: cosine
      rounds: 8
      sweep: {arguments.width: [4, 12, 32]}
      seeds: 6
      partners: 2
      metrics: [relative, disagreement, error_barrier]
      twins: []
      strengths: []

decision: {networks: []}
evolution: {worlds: []}
