# shellcheck shell=bash
install vllm "$(release vllm 0.36.0)" \
  'torchaudio|torchcodec|pynv|flashinfer|nvidia-cudnn|fastsafe|instantt|tokenspeed|humming' remotezip
"$python" -m engines.vllm.flags
python3 -m engines.flag_tables vllm
