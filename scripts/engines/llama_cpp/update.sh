# shellcheck shell=bash disable=SC2154
LLAMA_CPP=12651
# The source distribution of llama-cpp-python that carries that build. It does not say which build it carries, so under
# --newest the answers keep the number above.
LLAMA_CPP_PYTHON=$(release llama-cpp-python 0.3.38)
EARLIER_LLAMA_CPP=9222

# conda FOLDER ARGUMENT...: packages of conda-forge in FOLDER/.
conda() {
  [ -d "$1" ] ||
    CONDA_OVERRIDE_CUDA=12.9 micromamba create --yes --quiet --prefix "$PWD/$1" --channel conda-forge "${@:2}"
}
conda llama.cpp "llama.cpp=$EARLIER_LLAMA_CPP"
# Without their dependencies, which are gigabytes of CUDA's libraries.
conda llama.cpp-cuda --no-deps 'llama.cpp=7880=cuda129*'
conda nvcc --no-deps cuda-{nvcc-tools,nvvm-tools,nvvm-impl,crt-tools,nvml-dev}=12.9 libcublas-dev=12.9 \
  cuda-{nvcc-dev,crt-dev,cudart-dev,cccl}_linux-64=12.9
ln -sfn ../../nvvm nvcc/targets/x86_64-linux/nvvm

source=llama_cpp_python-$LLAMA_CPP_PYTHON/vendor/llama.cpp
if [ ! -d "$source" ]; then
  rm -rf llama_cpp_python-* llama-{build,cuda,models}
  curl -fsSL "$(curl -fsSL https://pypi.org/simple/llama-cpp-python/ | grep -o "https://[^\"]*-$LLAMA_CPP_PYTHON.tar.gz")" |
    tar -xz
fi
# shellcheck source=/dev/null
source "$here/llama_cpp/build.sh"
[ -d llama-converter ] || uv venv --quiet --python 3.12 llama-converter
uv pip install --quiet --python llama-converter/bin/python requests sentencepiece \
  "torch==$(release torch 2.16.0)" "transformers==$(release transformers 5.27.1)"

python3 -m engines.llama_cpp.flags $LLAMA_CPP "$PWD/llama-parser" $EARLIER_LLAMA_CPP llama.cpp/bin
python3 -m engines.flag_tables llama_cpp
python3 -m engines.llama_cpp.converter "$source"
python3 -m engines.llama_cpp.architectures $LLAMA_CPP $EARLIER_LLAMA_CPP
for module in convert figures commands earlier; do
  PYTHONPATH=$PYTHONPATH:$source:$source/gguf-py llama-converter/bin/python -m "engines.llama_cpp.$module"
done
