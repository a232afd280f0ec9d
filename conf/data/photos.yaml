root: null  # A folder, a manifest or a list of them. Without one, sample photos are generated.
annotations: null  # An annotation file, where it is not found under the root.
layout: null  # The folders and name lists of a release that is not recognised as it is.
masks: ulcer  # What the masks show: ulcer or tissue.
classes: null  # For tissue: names in index order, or name: "#rrggbb". By default from the data's label map.
ignore: []  # For tissue: the indices, colours or labels that mark unlabelled pixels.
not_wound: [healthy_skin, skin]  # Classes that do not count towards a wound's area and shares.
unlabelled: null  # A folder of photos without masks, to learn from as well.
unlabelled_batch: 4  # How many of them to add to each batch.
sample_patients: 60
size: 384  # The longer side that photos are scaled to. null keeps each photo's own size.
batch_size: 8  # For each device.
seed: 0
val: 0.1  # Shares of the photos, carved by group where the data brings no such part.
test: 0.15
folds: 5
keep_split: true  # false pools the data's own splits and carves new ones.
grouping: all  # What the audit looks for: all, copies (needs no weights) or none (allows leaks).
groups: null  # A groups.csv from `audit`, perhaps corrected, in place of the audit's own groups.
thin: null  # Thin the training photos by dupeGuru's measure at this threshold, such as 80.
