_target_: dfu_lab.tasks.schedule.Linear
warmup: 0.05
final: 0
