- id: vram-fit
  name: vram-fit
  description: Check the hardware claims and table of a model card.
  entry: vram-fit check
  language: rust
  # A change to the model can make an unchanged card false, so the card is named by `args`.
  pass_filenames: false
  files: (?i)(readme\.md|\.json|\.safetensors|\.gguf|\.bin)$
