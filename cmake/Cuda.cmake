# Enables CUDA, for the GPUs of this machine unless the caller names architectures.
include(CheckLanguage)
# The check overwrites CMAKE_CUDA_HOST_COMPILER, so the block keeps the caller's choice from it.
block(SCOPE_FOR VARIABLES)
  check_language(CUDA)
endblock()
if(NOT CMAKE_CUDA_COMPILER)
  unset(CMAKE_CUDA_COMPILER CACHE) # look again once the toolkit is installed
  message(FATAL_ERROR
    "No working CUDA compiler found. Install the CUDA toolkit, then put nvcc on PATH or set CUDACXX.")
endif()

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  execute_process(COMMAND nvidia-smi -L OUTPUT_VARIABLE gpu_list ERROR_QUIET)
  if(gpu_list MATCHES "GPU [0-9]")
    set(CMAKE_CUDA_ARCHITECTURES native CACHE STRING "CUDA architectures")
  else()
    message(STATUS "No GPU found: building for nvcc's default architecture. "
                   "Set CUDAARCHS (90 for an H100) to tune the code for another machine.")
  endif()
endif()

# RAJA's package requires that the host compiler was named before CUDA was enabled.
if(NOT CMAKE_CUDA_COMPILER_LOADED AND NOT CMAKE_CUDA_HOST_COMPILER)
  set(CMAKE_CUDA_HOST_COMPILER "${CMAKE_CXX_COMPILER}")
endif()

enable_language(CUDA)
find_package(CUDAToolkit 12.5 REQUIRED) # the first with cudaGetDriverEntryPointByVersion
