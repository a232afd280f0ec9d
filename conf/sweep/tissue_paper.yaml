# The search of Toledo et al. (VISAPP 2022). It prunes only with trainer.max_epochs over 20.
defaults:
  - base

trials: 30
min_epochs: 20
factor: 3
space:
  data.batch_size: {low: 2, high: 20}
  optimizer.lr: {low: 1.0e-7, high: 1.0e-1, log: true}
  optimizer: {choices: [adam, sgd, rmsprop]}
