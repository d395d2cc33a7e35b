// The driver API through function pointers, as cuda.bindings calls it. Linking needs no libcuda.
#pragma once

#include "check.cuh"

#include <cuda.h>
#include <cudaTypedefs.h>

#include <stdexcept>
#include <string>

#define CHECK_DRIVER(call) ::bench::check_driver((call), #call)

namespace bench {

inline void check_driver(CUresult status, const char* call) {
  if (status != CUDA_SUCCESS) {
    throw std::runtime_error(std::string(call) + ": driver error " + std::to_string(status));
  }
}

template <typename Function>
Function find_driver_function(const char* name) {
  constexpr unsigned signatures_as_of = 12000;  // CUDA 13 adds a parameter to some
  void* function = nullptr;
  CHECK_CUDA(
      cudaGetDriverEntryPointByVersion(name, &function, signatures_as_of, cudaEnableDefault));
  if (function == nullptr) {
    throw std::runtime_error(std::string("the driver has no ") + name);
  }
  return reinterpret_cast<Function>(function);
}

#define DRIVER_FUNCTION(name, version) \
  const PFN_##name##_##version name = find_driver_function<PFN_##name##_##version>(#name)

struct Driver {
  DRIVER_FUNCTION(cuCtxGetCurrent, v4000);
  DRIVER_FUNCTION(cuCtxGetDevice, v2000);
  DRIVER_FUNCTION(cuCtxSynchronize, v2000);
  DRIVER_FUNCTION(cuDeviceGetAttribute, v2000);
  DRIVER_FUNCTION(cuDeviceGetCount, v2000);
  DRIVER_FUNCTION(cuEventCreate, v2000);
  DRIVER_FUNCTION(cuEventDestroy, v4000);
  DRIVER_FUNCTION(cuLaunchKernel, v4000);
  DRIVER_FUNCTION(cuMemAlloc, v3020);
  DRIVER_FUNCTION(cuMemFree, v3020);
  DRIVER_FUNCTION(cuMemcpyHtoD, v3020);
  DRIVER_FUNCTION(cuPointerGetAttribute, v4000);
  DRIVER_FUNCTION(cuStreamCreate, v2000);
  DRIVER_FUNCTION(cuStreamDestroy, v4000);
  DRIVER_FUNCTION(cuStreamSynchronize, v2000);
};

#undef DRIVER_FUNCTION

}  // namespace bench
