data:
  root: null  # Photos with masks or polygons, or a manifest.
  annotations: null  # An annotation file to use instead of any masks.
output: null

# Lengths are in radii of the ulcer: the radius of a circle of its area.
contour:
  reach: 0.15  # The farthest that an outline may move.
  smoothing: 0.08  # The size of the corners and wiggles to remove.
  steps: 10  # The photo moves the outline by up to 0.03 a step.
