# For experiment=tissue_transfer_paper, which holds the table. The paper names no momentum, so there is none.
_target_: torch.optim.${lookup.second[2]}
lr: ${lookup.second[1]}
