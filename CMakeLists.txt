# Builds the bundled benchmarks and the probe. The Python package needs neither CMake nor CUDA.
cmake_minimum_required(VERSION 3.30.4)
project(robustcmp_benchmarks LANGUAGES CXX)

include(cmake/Cuda.cmake)
include(cmake/NVBench.cmake)

# A parent project or an older build folder may have enabled CUDA without naming a host compiler,
# and RAJA's package would then stop the whole configuration.
if(CMAKE_CUDA_HOST_COMPILER)
  block(SCOPE_FOR POLICIES)
    cmake_policy(VERSION 3.26) # RAJA's package loads FindCUDA, which later policies remove.
    set(CUDA_TOOLKIT_ROOT_DIR "${CUDAToolkit_LIBRARY_ROOT}" CACHE PATH "The toolkit for FindCUDA")
    find_package(RAJA CONFIG QUIET)
  endblock()
else()
  message(STATUS "RAJA needs CMAKE_CUDA_HOST_COMPILER set before CUDA is first enabled")
endif()

function(add_benchmark name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE nvbench::main)
  target_compile_options(${name} PRIVATE -Xcompiler=-Wall,-Wextra)
  set_target_properties(${name} PROPERTIES CUDA_STANDARD 17 CUDA_STANDARD_REQUIRED ON)
endfunction()

add_benchmark(api_latency cpp/nvbench_benches/api_latency.cu)
add_benchmark(copy_bandwidth cpp/nvbench_benches/copy_bandwidth.cu)
add_benchmark(reduce cpp/nvbench_benches/reduce.cu)
add_benchmark(view cpp/nvbench_benches/view.cu)
add_benchmark(view_debug cpp/nvbench_benches/view.cu)
target_compile_options(view_debug PRIVATE -G)

# The two sides of examples/kernels/.
add_benchmark(image_ref examples/kernels/image.cu)
add_benchmark(image_cmp examples/kernels/image.cu)
target_compile_definitions(image_cmp PRIVATE REPAIR_DEAD_PIXELS)

# What evaluation/gpu/trace.py traces. They are built only when asked for by name.
add_benchmark(launches evaluation/gpu/launches.cu)
add_benchmark(launches_ptx evaluation/gpu/launches.cu)
set_target_properties(launches launches_ptx PROPERTIES EXCLUDE_FROM_ALL ON)
set_target_properties(launches_ptx PROPERTIES CUDA_ARCHITECTURES 75-virtual)

if(TARGET CUDA::cupti)
  add_subdirectory(cpp/probe)
else()
  message(STATUS "CUPTI not found: the probe of `robustcmp trace` is not built")
endif()

if(RAJA_FOUND)
  foreach(program view view_debug)
    target_link_libraries(${program} PRIVATE RAJA)
    target_compile_definitions(${program} PRIVATE ROBUSTCMP_HAS_RAJA)
    target_compile_options(${program} PRIVATE --extended-lambda --expt-relaxed-constexpr)
  endforeach()
else()
  message(STATUS "RAJA not found: view measures pointers and mdspan only")
endif()
