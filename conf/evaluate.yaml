predictions: null  # What `predict` wrote, or any folder of masks.
reference: null  # A folder of masks, an annotation file or a manifest.
classes: null  # For tissue masks, as data.classes. By default from a label map beside either; else ulcer masks.
ignore: []  # As data.ignore.
output: null
