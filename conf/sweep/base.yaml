trials: ${by_budget:4,20,30}
workers: null  # Trials at once. By default launcher.workers.
storage: null  # A database URL, in place of the journal file in the sweep's folder.
prune: true
min_epochs: 1  # Hyperband compares trials after this many epochs, and at each multiple by `factor`.
factor: 3
space: {}  # By setting or config group: {low, high, log} or {choices}.
