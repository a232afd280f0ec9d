_target_: dfu_lab.tasks.ulcer.UlcerTask
