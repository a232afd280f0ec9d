wandb:
  project: dfu_lab
  entity: null
  offline: false
  send_images: false  # Also upload eight overlays of held-out photos.
