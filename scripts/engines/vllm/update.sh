# shellcheck shell=bash
install vllm "$(release vllm 0.36.0)" \
  'torchaudio|torchcodec|pynv|flashinfer|nvidia-cudnn|fastsafe|instantt|tokenspeed|humming' remotezip nvidia-ml-py tabulate
# vLLM asks FlashInfer's Python code what it supports. Its kernels are not needed.
flashinfer=$(sed -n 's/^Requires-Dist: \(flashinfer-python[^;]*\).*/\1/p' "${python%/bin/*}"/lib/*/site-packages/vllm-*.dist-info/METADATA)
uv pip install --quiet --python "$python" --no-deps "$flashinfer"
"$python" -m engines.vllm.flags
python3 -m engines.flag_tables vllm
"$python" -m engines.vllm.releases
"$python" -m engines.vllm.says
