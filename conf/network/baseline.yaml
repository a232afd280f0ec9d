_target_: dfu_lab.networks.baselines.Baseline
decoder: fcn32  # fcn8, fcn32, segnet or unet.
encoder: ${by_budget:plain,plain,vgg16}  # plain, vgg16 or resnet50.
pretrained: ${by_budget:false,true,true}
width: ${by_budget:0.125,0.25,1}
