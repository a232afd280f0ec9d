# metrics.csv and the report, which are always written.
wandb: null
