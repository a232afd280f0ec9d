_target_: dfu_lab.networks.smp.Smp
architecture: Unet
encoder: ${by_budget:mobilenetv3_small_100,mobilenetv3_large_100.ra_in1k,convnext_tiny.fb_in22k_ft_in1k}
pretrained: ${by_budget:false,true,true}
options: {}  # Further arguments of the architecture: +network.options.decoder_channels=[96,64,32,16,8]
