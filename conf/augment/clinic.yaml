# A phone held at any angle and distance, under any light.
_target_: dfu_lab.data.augment.Augment
turn: 180
zoom: 0.35
mirror: true
colour: 0.2
tint: 0.05
