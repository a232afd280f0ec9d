predictions: null  # What `predict` wrote, or any folder of masks.
reference: null  # A folder of masks, an annotation file or a manifest.
output: null
