# Builds the bundled benchmarks only: the Python package needs neither CMake nor CUDA.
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
  add_executable(${name} cpp/nvbench_benches/${source})
  target_link_libraries(${name} PRIVATE nvbench::main)
  target_compile_options(${name} PRIVATE -Xcompiler=-Wall,-Wextra)
  set_target_properties(${name} PROPERTIES CUDA_STANDARD 17 CUDA_STANDARD_REQUIRED ON)
endfunction()

add_benchmark(api_latency api_latency.cu)
add_benchmark(copy_bandwidth copy_bandwidth.cu)
add_benchmark(reduce reduce.cu)
add_benchmark(view view.cu)
add_benchmark(view_debug view.cu)
target_compile_options(view_debug PRIVATE -G)

if(RAJA_FOUND)
  foreach(program view view_debug)
    target_link_libraries(${program} PRIVATE RAJA)
    target_compile_definitions(${program} PRIVATE ROBUSTCMP_HAS_RAJA)
    target_compile_options(${program} PRIVATE --extended-lambda --expt-relaxed-constexpr)
  endforeach()
else()
  message(STATUS "RAJA not found: view measures pointers and mdspan only")
endif()
