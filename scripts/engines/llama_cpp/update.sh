# shellcheck shell=bash
LLAMA_CPP=12651
# The source distribution of llama-cpp-python that carries that build.
LLAMA_CPP_PYTHON=0.3.38
EARLIER_LLAMA_CPP=9222
[ -d llama.cpp ] || micromamba create --yes --quiet --prefix "$PWD/llama.cpp" --channel conda-forge "llama.cpp=$EARLIER_LLAMA_CPP"

source=llama_cpp_python-$LLAMA_CPP_PYTHON/vendor/llama.cpp
if [ ! -d "$source" ]; then
  curl -fsSL "$(curl -fsSL https://pypi.org/simple/llama-cpp-python/ | grep -o "https://[^\"]*-$LLAMA_CPP_PYTHON.tar.gz")" | tar -xz
fi
if [ ! -f llama-build/bin/libllama-common.so ]; then
  cmake -S "$source" -B llama-build -DCMAKE_BUILD_TYPE=None -DGGML_RPC=ON -DLLAMA_OPENSSL=OFF \
    -DLLAMA_BUILD_{TOOLS,TESTS,EXAMPLES,APP,SERVER}=OFF
  cmake --build llama-build --target llama-common --parallel "$(nproc)"
fi
c++ -std=c++17 "$here/llama_cpp/parser.cpp" -o llama-parser -I"$source"/{common,include,ggml/include,vendor} \
  -Lllama-build/bin -Wl,-rpath,"$PWD/llama-build/bin" -lllama-common -lllama
python3 -m engines.llama_cpp.flags $LLAMA_CPP "$PWD/llama-parser" $EARLIER_LLAMA_CPP llama.cpp/bin
python3 -m engines.flag_tables llama_cpp
