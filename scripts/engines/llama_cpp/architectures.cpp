// Prints each architecture of the libllama that this is linked to, and 1 if `-sm tensor` takes it or else 0.

#include <iostream>

#include "llama-arch.h"

int main() {
    for (const llm_arch architecture : llm_arch_all()) {
        std::cout << llm_arch_name(architecture) << " " << llm_arch_supports_sm_tensor(architecture) << "\n";
    }
}
