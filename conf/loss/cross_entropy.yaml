_target_: dfu_lab.tasks.losses.UlcerLoss
ulcer_weight: 1
