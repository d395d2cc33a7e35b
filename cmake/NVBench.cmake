# Provides nvbench::main: a parent project's, else an installed NVBench's, else the cuda-bench wheel's.

if(TARGET nvbench::main)
  message(STATUS "Using the parent project's NVBench")
  return()
endif()

# libnvbench needs the driver's NVML. With neither a driver nor the toolkit's stub, its symbols
# stay undefined until the program starts on a machine that has one.
if(NOT TARGET CUDA::nvml)
  add_library(CUDA::nvml INTERFACE IMPORTED)
  target_link_options(CUDA::nvml INTERFACE LINKER:--allow-shlib-undefined)
endif()

find_package(nvbench CONFIG QUIET)
if(NOT nvbench_FOUND)
  find_program(bench_python NAMES python3 python HINTS "${PROJECT_SOURCE_DIR}/.venv-bench/bin" NO_CACHE)
  execute_process(
    COMMAND "${bench_python}" -m cuda.bench.nvbench --cmake-dir --cuda-major ${CUDAToolkit_VERSION_MAJOR}
    OUTPUT_VARIABLE wheel_cmake_dir OUTPUT_STRIP_TRAILING_WHITESPACE
    ERROR_VARIABLE wheel_error
    RESULT_VARIABLE wheel_status)
  if(NOT wheel_status EQUAL 0)
    message(FATAL_ERROR
      "NVBench not found. Run scripts/bench --build-only, which installs the cuda-bench wheel, "
      "or add an installed NVBench to CMAKE_PREFIX_PATH.\n${wheel_error}")
  endif()
  find_package(nvbench CONFIG REQUIRED PATHS "${wheel_cmake_dir}" NO_DEFAULT_PATH)
endif()
message(STATUS "Using NVBench from ${nvbench_DIR}")
