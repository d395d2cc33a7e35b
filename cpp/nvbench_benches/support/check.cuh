// Turns failures into exceptions, which NVBench records as the state's reason for skipping.
#pragma once

#include <cuda_runtime_api.h>
#include <nvbench/nvbench.cuh>

#include <cstdio>
#include <stdexcept>
#include <string>

#define CHECK_CUDA(call) ::bench::check_cuda((call), #call)

namespace bench {

// This machine cannot run the state: too little memory, or too few GPUs.
struct Unavailable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void check_cuda(cudaError_t status, const char* call) {
  if (status != cudaSuccess) {
    cudaGetLastError();  // or the next state's launch check would report it again
    throw std::runtime_error(std::string(call) + ": " + cudaGetErrorString(status));
  }
}

// For destructors, which must not throw.
inline void warn_on_failure(cudaError_t status) noexcept {
  if (status != cudaSuccess) {
    std::fprintf(stderr, "CUDA clean-up failed: %s\n", cudaGetErrorString(status));
  }
}

inline void check_result(bool is_right, const std::string& what) {
  if (!is_right) {
    throw std::runtime_error("wrong result: " + what);
  }
}

template <typename Body>
void run_or_skip(nvbench::state& state, Body body) {
  try {
    body();
  } catch (const Unavailable& reason) {
    state.skip(reason.what());
  }
}

}  // namespace bench
