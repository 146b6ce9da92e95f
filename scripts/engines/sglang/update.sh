# shellcheck shell=bash
install sglang "$(release sglang 1.0.1)" \
  'torch(audio|codec|_)|cuda-|flashinfer|tilelang|nvidia-(cut|math)|nvshmem|quack|humming|sgl|modelscope|datasets|py-spy|tml-|outlines|kernels' \
  bitsandbytes dill remotezip
"$python" -m engines.sglang.flags
python3 -m engines.flag_tables sglang
"$python" -m engines.sglang.architectures
"$python" -m engines.sglang.says
