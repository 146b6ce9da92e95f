# shellcheck shell=bash
install sglang "$(release sglang 1.0.1)" \
  'torch|cuda-|flashinfer|tilelang|nvidia-(cut|math)|nvshmem|quack|humming|sgl|modelscope|datasets|py-spy|tml-|outlines|kernels' \
  torch torchvision
"$python" -m engines.sglang.flags
python3 -m engines.flag_tables sglang
