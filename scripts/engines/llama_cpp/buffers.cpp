// Starts a model as llama-server does, and prints the bytes of its buffers on each device as JSON.
//
//   llama-buffers WORD...   takes llama-server's words, and exits with 1 if it would not start

#include <dlfcn.h>

#include <iostream>
#include <nlohmann/json.hpp>
#include <set>

#include "arg.h"
#include "common.h"
#include "ggml-backend-impl.h"
#include "ggml-cuda.h"
#include "llama-model-loader.h"
#include "log.h"
#include "speculative.h"

// These take the place of the libraries' functions, so that no weight is read, no cache filled and no kernel run.
bool llama_model_loader::load_all_data(
    ggml_context *, std::vector<ggml_backend_buffer_t> &, llama_mlocks *, llama_progress_callback, void *) {
    return true;
}
void ggml_backend_buffer_clear(ggml_backend_buffer_t, uint8_t) {}
ggml_status ggml_backend_sched_graph_compute_async(ggml_backend_sched_t, ggml_cgraph *) { return GGML_STATUS_SUCCESS; }

// llama.cpp's own account has one figure for all the GPUs of `-sm tensor`, so buffers are noted as they come and go.
static std::set<ggml_backend_buffer_t> buffers;
#define ORIGINAL(function) reinterpret_cast<decltype(&function)>(dlsym(RTLD_NEXT, #function))

ggml_backend_buffer_t ggml_backend_buffer_init(
    ggml_backend_buffer_type_t type, ggml_backend_buffer_i methods, void * context, size_t size) {
    return *buffers.insert(ORIGINAL(ggml_backend_buffer_init)(type, methods, context, size)).first;
}

void ggml_backend_buffer_free(ggml_backend_buffer_t buffer) {
    buffers.erase(buffer);
    ORIGINAL(ggml_backend_buffer_free)(buffer);
}

static void print_buffers() {
    const nlohmann::ordered_json empty = {{"weights", 0}, {"cache", 0}, {"compute", 0}};
    const int gpus = ggml_backend_cuda_get_device_count();
    nlohmann::ordered_json answer = {{"devices", std::vector(gpus, empty)}, {"host", empty}};
    for (const auto buffer : buffers) {
        if (ggml_backend_buffer_is_meta(buffer) || ggml_backend_buffer_is_multi_buffer(buffer)) {
            continue;
        }
        int gpu = 0;
        const bool is_on_gpu = sscanf(ggml_backend_buffer_name(buffer), "CUDA%d", &gpu) == 1;
        const char * use = buffer->usage == GGML_BACKEND_BUFFER_USAGE_WEIGHTS ? "weights"
                         : buffer->usage == GGML_BACKEND_BUFFER_USAGE_COMPUTE ? "compute"
                                                                              : "cache";
        auto & bytes = (is_on_gpu ? answer["devices"][gpu] : answer["host"])[use];
        bytes = bytes.get<size_t>() + buffer->size;
    }
    std::cout << answer << std::endl;
}

[[noreturn]] static void leave(int status) {
    common_log_flush(common_log_main());
    _Exit(status);
}

int main(int argc, char ** argv) {
    ggml_backend_register(ggml_backend_cuda_reg());
    common_params params;
    if (!common_params_parse(argc, argv, params, LLAMA_EXAMPLE_SERVER)) {
        leave(1);
    }
    common_init();
    // The server keeps logits only for the tokens that it samples.
    const int depth = common_speculative_n_max(&params.speculative);
    const auto outputs = common_speculative_get_output_limits(params.n_batch, params.n_parallel, depth);
    params.n_outputs_max = outputs.total;
    params.n_outputs_max_per_seq = outputs.per_seq;

    const auto target = common_init_from_params(params);
    if (!target->context()) {
        leave(1);
    }
    common_speculative_init_result_ptr draft;
    if (depth > 0) {
        auto draft_params = common_base_params_to_speculative(params);
        draft = common_speculative_init_from_params(draft_params, target->model(), target->context());
        if (!draft->context()) {
            leave(1);
        }
    }
    // With a file of its own, a draft's tokens would be compared with the target's, and these files have none.
    if (draft && !draft->model()) {
        params.speculative.draft.ctx_tgt = target->context();
        params.speculative.draft.ctx_dft = draft->context();
        common_speculative_init(params.speculative, params.n_parallel);
        // MTP changes both graphs, and the first batch after that sizes the buffers anew.
        common_context_can_seq_rm(target->context());
        common_context_can_seq_rm(draft->context());
    }
    print_buffers();
    leave(0);
}
