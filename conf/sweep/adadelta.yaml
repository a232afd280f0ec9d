defaults:
  - base

space:
  optimizer.lr: {low: 1.0e-3, high: 3.0, log: true}
  data.batch_size: {choices: "${by_budget:[2,8],[2,8],[2,32,96]}"}
