# One pass, or overlapping windows where the photo at data.size is larger than one. Sizes are [height, width].
window: [768, 768]
stride: [640, 640]
merge: mean
flips: false  # Average over four flips.
zooms: [1]  # With flips, the scales that they take in turn.
min_peak: 0  # Drop a predicted region whose probability nowhere reaches this.
