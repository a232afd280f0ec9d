_target_: dfu_lab.networks.gated_fcn.GatedFCN
width: ${by_budget:0.0625,0.125,1}
pretrained: ${by_budget:false,true,true}  # ImageNet weights exist at width 1 only.
