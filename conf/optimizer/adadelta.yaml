# The DFUC2022 paper's values. Its rate is a thousandth of PyTorch's default, so it learns slowly.
_target_: torch.optim.Adadelta
lr: 0.001
rho: 0.95
eps: 1.0e-7
weight_decay: 0
