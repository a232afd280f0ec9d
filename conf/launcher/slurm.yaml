defaults:
  - local

slurm:
  partition: null
  account: null
  minutes: 240  # A job that runs out of time is requeued, and goes on from its checkpoint.
  cpus: 4  # For each device.
  memory_gb: null  # For each node.
  gpus: true  # Ask for trainer.devices GPUs on each node.
  options: {}  # Further sbatch options: +launcher.slurm.options.qos=long
