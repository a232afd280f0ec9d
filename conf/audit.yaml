input: null  # A folder, a manifest, or a list of them.
output: null
audit:
  method: all  # all, copies (no pretrained weights), blocks (dupeGuru's measure), ssim, cosine or mse.
  threshold: null  # For the last four. null takes the method's own from `thresholds`.
  thresholds: {blocks: 80, ssim: 0.9, cosine: 0.998, mse: 50}
  match_scaled: false  # blocks: also compare photos of different sizes.
