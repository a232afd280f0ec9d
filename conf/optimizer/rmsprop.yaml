_target_: torch.optim.RMSprop
lr: 0.001
weight_decay: 0
