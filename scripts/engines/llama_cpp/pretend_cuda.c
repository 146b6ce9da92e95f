// A CUDA runtime with $PRETEND_GPUS idle cards of the RTX 4090's kind, each large enough for any model.
// build.sh makes every other function that llama.cpp imports an alias of `succeed`.

#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

static const size_t MEMORY = (size_t) 4 << 40;
static int current;

int succeed(void) { return 0; }

cudaError_t cudaGetDeviceCount(int * count) { return *count = atoi(getenv("PRETEND_GPUS")), cudaSuccess; }
cudaError_t cudaGetDevice(int * device) { return *device = current, cudaSuccess; }
cudaError_t cudaSetDevice(int device) { return current = device, cudaSuccess; }
cudaError_t cudaMemGetInfo(size_t * free, size_t * total) { return *free = *total = MEMORY, cudaSuccess; }

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp * properties, int device) {
    *properties = (struct cudaDeviceProp) {
        .name = "Pretend GPU",
        .totalGlobalMem = MEMORY,
        .major = 8,
        .minor = 9,
        .multiProcessorCount = 128,
        .warpSize = 32,
        .sharedMemPerBlock = 48 << 10,
        .sharedMemPerBlockOptin = 99 << 10,
        // llama.cpp takes cards at one address for the same card.
        .pciBusID = device,
    };
    return cudaSuccess;
}

cudaError_t cudaDeviceGetPCIBusId(char * id, int length, int device) {
    return snprintf(id, length, "0000:%02x:00.0", device), cudaSuccess;
}

// Pages that nothing writes to cost no memory.
cudaError_t cudaMalloc(void ** start, size_t size) {
    *start = mmap(NULL, size + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return *start == MAP_FAILED ? cudaErrorMemoryAllocation : cudaSuccess;
}

cudaError_t cudaMallocHost(void ** start, size_t size) { return cudaMalloc(start, size); }
