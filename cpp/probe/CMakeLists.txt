# The probe of `robustcmp trace`, for ROBUSTCMP_PROBE to name. Without that variable, robustcmp
# compiles these sources itself. This folder also builds alone: cmake -S cpp/probe -B FOLDER.
cmake_minimum_required(VERSION 3.25)
project(robustcmp_probe LANGUAGES CXX)

find_package(CUDAToolkit 12.0 REQUIRED)
find_package(Threads REQUIRED)

add_library(robustcmp_probe MODULE probe.cpp)
target_include_directories(robustcmp_probe BEFORE PRIVATE shim)
target_link_libraries(robustcmp_probe PRIVATE CUDA::cupti Threads::Threads ${CMAKE_DL_LIBS})
target_compile_features(robustcmp_probe PRIVATE cxx_std_17)
target_compile_options(robustcmp_probe PRIVATE -Wall -Wextra)
set_target_properties(robustcmp_probe PROPERTIES CXX_VISIBILITY_PRESET hidden)
