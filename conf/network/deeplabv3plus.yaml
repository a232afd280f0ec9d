defaults:
  - smp

architecture: DeepLabV3Plus
encoder: ${by_budget:mobilenetv3_small_100,resnet18.a1_in1k,resnet50.a1_in1k}
