workers: null  # Fits at once. By default as many as there are GPUs for, one without any, and 8 on SLURM.
stall_seconds: 1800  # A fit that makes no progress for this long has hung, and fails.
slurm: null
