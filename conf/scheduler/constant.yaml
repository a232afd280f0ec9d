_target_: dfu_lab.tasks.schedule.Linear
