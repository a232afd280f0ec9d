defaults:
  - base

space:
  optimizer.lr: {low: 1.0e-4, high: 1.0e-2, log: true}
  optimizer.weight_decay: {low: 1.0e-4, high: 0.3, log: true}
