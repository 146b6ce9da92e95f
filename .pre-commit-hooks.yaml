- id: vram-fit
  name: vram-fit
  description: Check the hardware claims and table of a model card.
  entry: vram-fit check
  language: rust
  # A change to the model can make an unchanged card false, so the card is named by `args`.
  pass_filenames: false
  files: (?i)(readme\.md|\.json|\.safetensors|\.gguf|\.bin)$
- id: vram-fit-deployment
  name: vram-fit deployment
  description: Check that the servers of a Compose file or a manifest start. `args` name the GPUs.
  entry: vram-fit check
  language: rust
  files: (^|/)(docker-)?compose\.ya?ml$
