# shellcheck shell=bash disable=SC2154
# Builds the programs that are asked, from $source. update.sh sources this.
if [ ! -f llama-build/bin/libllama-common.so ]; then
  cmake -S "$source" -B llama-build -DCMAKE_BUILD_TYPE=None -DGGML_RPC=ON -DLLAMA_OPENSSL=OFF \
    -DLLAMA_BUILD_{TOOLS,TESTS,EXAMPLES,APP,SERVER}=OFF
  cmake --build llama-build --target llama-common --parallel "$(nproc)"
fi

# The CUDA backend plans its buffers in these few files. A call into any other would end in a symbol lookup error.
if [ ! -f llama-cuda/libggml-cuda.so ]; then
  mkdir -p llama-cuda
  # No kernel for single tokens is built: their graph is never the largest.
  no_kernels=$(sed -n 's/.*FATTN_VEC_CASES_ALL_D(\([A-Z0-9_]*\) *, *\([A-Z0-9_]*\)).*/-DGGML_CUDA_FA_\1_\2=0/p' \
    "$source/ggml/src/ggml-cuda/fattn.cu")
  # shellcheck disable=SC2086
  nvcc/bin/nvcc -std=c++17 -arch=compute_89 -extended-lambda -w -Xcicc -O0 -shared -Xcompiler -fPIC \
    -cudart none -cudadevrt none -DGGML_CUDA_NO_VMM -DGGML_CUDA_FA_QUANTS='""' $no_kernels \
    -I"$source"/ggml/{include,src} -o llama-cuda/libggml-cuda.so \
    "$source"/ggml/src/ggml-cuda/{ggml-cuda,fattn,mmq,topk-moe,lightning-indexer,fwht}.cu
fi

# The pretend runtime, under the names of the three libraries that the backends load.
nm --dynamic --undefined-only llama-cuda/libggml-cuda.so llama.cpp-cuda/lib/libggml-cuda.so |
  sed -n 's/.* U \(_*cu[A-Za-z0-9_]*\).*/\1/p' | sort -u | sed 's/.*/PROVIDE(& = succeed); EXTERN(&)/' > llama-cuda/aliases.ld
for name in libcudart.so.12 libcublas.so.12 libcuda.so.1; do
  cc -shared -fPIC -Invcc/targets/x86_64-linux/include "$here/llama_cpp/pretend_cuda.c" llama-cuda/aliases.ld \
    -Wl,-soname,$name,--default-symver -o llama-cuda/$name
done

# program NAME LIBRARIES ARGUMENT...: a program that is linked to the libllama in the folder LIBRARIES.
program() {
  c++ -std=c++17 -o "$1" "${@:3}" -I"$source"/{common,include,src,ggml/include,ggml/src,vendor} \
    -L"$2" -Wl,-rpath,"$PWD/$2" -lllama-common -lllama -lggml -lggml-base
}
program llama-parser llama-build/bin "$here/llama_cpp/parser.cpp"
program llama-quantize llama-build/bin "$source"/tools/quantize/{main,quantize}.cpp
program llama-architectures llama-build/bin "$here/llama_cpp/architectures.cpp"
program llama-earlier-architectures llama.cpp/lib "$here/llama_cpp/architectures.cpp" -Wl,--allow-shlib-undefined
program llama-buffers llama-build/bin "$here/llama_cpp/buffers.cpp" -rdynamic \
  -Lllama-cuda -Wl,-rpath,"$PWD/llama-cuda",--allow-shlib-undefined,--no-as-needed -lggml-cuda -l:libcudart.so.12
