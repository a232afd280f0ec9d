# DFUTissue (Dhar et al., 2024), as released. data.root is the folder that holds Labeled/ and Unlabeled/.
defaults:
  - photos

masks: tissue
classes: {background: "#000000", fibrin: "#ff0000", granulation: "#00ff00", callus: "#0000ff"}
layout:
  images: Labeled/Original/Images
  masks: Labeled/Original/Annotations
  lists:
    train: Labeled/labeled_train_names.txt
    val: Labeled/labeled_val_names.txt
    test: Labeled/test_names.txt
