training:
  targets: []
