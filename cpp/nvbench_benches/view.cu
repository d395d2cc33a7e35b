// Is a multi-dimensional view free? A 5x5 box blur, indexed by hand and through views.
#include "support/buffer.cuh"
#include "support/check.cuh"
#include "support/work_scale.cuh"

#include <cuda/std/mdspan>
#include <nvbench/nvbench.cuh>

#ifdef ROBUSTCMP_HAS_RAJA
#include <RAJA/RAJA.hpp>
#endif

#include <cstdint>
#include <limits>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

using bench::Buffer;

constexpr int window = 5;
constexpr int halo = window - 1;  // the input is this much larger, so no pixel needs a border case
constexpr float weight = 1.0f / (window * window);
constexpr int tile_columns = 32;
constexpr int tile_rows = 8;

struct Size {
  int rows;
  int columns;

  Size with_halo() const { return {rows + halo, columns + halo}; }
  std::size_t pixels() const { return static_cast<std::size_t>(rows) * columns; }
};

// Small whole numbers: their sum is exact, so the check needs no tolerance.
__device__ int input_pixel(int row, int column) {
  return (row % 251 * 7 + column % 241 * 13) % 256;
}

__global__ void fill_input(float* input, Size size) {
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  if (row < size.rows && column < size.columns) {
    input[row * size.columns + column] = static_cast<float>(input_pixel(row, column));
  }
}

__global__ void count_wrong_pixels(const float* output, Size size, unsigned* wrong) {
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= size.rows || column >= size.columns) {
    return;
  }
  int sum = 0;
  for (int i = 0; i < window * window; ++i) {
    sum += input_pixel(row + i / window, column + i % window);
  }
  if (output[row * size.columns + column] != static_cast<float>(sum) * weight) {
    atomicAdd(wrong, 1);
  }
}

// Not shared with blur_views: under -G an accessor would add the very calls being measured.
__global__ void blur_pointers(const float* input, float* output, Size size) {
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= size.rows || column >= size.columns) {
    return;
  }
  float sum = 0;
  for (int down = 0; down < window; ++down) {
    for (int right = 0; right < window; ++right) {
      sum += input[(row + down) * (size.columns + halo) + column + right];
    }
  }
  output[row * size.columns + column] = sum * weight;
}

template <typename Input, typename Output>
__global__ void blur_views(Input input, Output output, Size size) {
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= size.rows || column >= size.columns) {
    return;
  }
  float sum = 0;
  for (int down = 0; down < window; ++down) {
    for (int right = 0; right < window; ++right) {
      sum += input(row + down, column + right);
    }
  }
  output(row, column) = sum * weight;
}

template <typename Kernel, typename... Args>
void launch_per_pixel(Kernel kernel, Size size, cudaStream_t stream, Args... args) {
  const dim3 tiles((size.columns + tile_columns - 1) / tile_columns,
                   (size.rows + tile_rows - 1) / tile_rows);
  kernel<<<tiles, dim3(tile_columns, tile_rows), 0, stream>>>(args...);
  CHECK_CUDA(cudaGetLastError());
}

template <template <typename> typename View>
void blur_through(const float* input, float* output, Size size, cudaStream_t stream) {
  const Size padded = size.with_halo();
  launch_per_pixel(blur_views<View<const float>, View<float>>, size, stream,
                   View<const float>(input, padded.rows, padded.columns),
                   View<float>(output, size.rows, size.columns), size);
}

void blur_through_pointers(const float* input, float* output, Size size, cudaStream_t stream) {
  launch_per_pixel(blur_pointers, size, stream, input, output, size);
}

// Every variant indexes with int, so that only the abstraction differs.
template <typename T>
using Mdspan = cuda::std::mdspan<T, cuda::std::dextents<int, 2>>;

// A RAJA built without CUDA has views that a kernel cannot call.
#ifdef RAJA_ENABLE_CUDA
template <typename T>
using RajaView = RAJA::View<T, RAJA::Layout<2, int, 1>>;
#endif

struct Implementation {
  std::string name;
  void (*blur)(const float* input, float* output, Size size, cudaStream_t stream);
};

const Implementation implementations[] = {
    {"pointer", blur_through_pointers},
    {"mdspan", blur_through<Mdspan>},
#ifdef RAJA_ENABLE_CUDA
    {"raja", blur_through<RajaView>},
#endif
};

std::vector<std::string> implementation_names() {
  std::vector<std::string> names;
  for (const Implementation& implementation : implementations) {
    names.push_back(implementation.name);
  }
  return names;
}

const Implementation& find_implementation(const std::string& name) {
  for (const Implementation& implementation : implementations) {
    if (implementation.name == name) {
      return implementation;
    }
  }
  throw std::invalid_argument("this build has no Impl named " + name);
}

void measure_blur(nvbench::state& state) {
  const Implementation& implementation = find_implementation(state.get_string("Impl"));
  const std::int64_t side = state.get_int64("Side");
  const std::int64_t rows = bench::scaled(side);
  if (side < 1 || side + halo > std::numeric_limits<int>::max() / (rows + halo)) {
    throw bench::Unavailable("Side must be positive, and the image small enough for int indices.");
  }
  const Size nominal{static_cast<int>(side), static_cast<int>(side)};
  const Size size{static_cast<int>(rows), nominal.columns};
  const Buffer<float> input(size.with_halo().pixels());
  const Buffer<float> output(size.pixels());
  const Buffer<unsigned> wrong_pixels(1);

  const cudaStream_t stream = state.get_cuda_stream();
  CHECK_CUDA(cudaMemsetAsync(output.data(), 0, output.bytes(), stream));
  CHECK_CUDA(cudaMemsetAsync(wrong_pixels.data(), 0, wrong_pixels.bytes(), stream));
  launch_per_pixel(fill_input, size.with_halo(), stream, input.data(), size.with_halo());
  implementation.blur(input.data(), output.data(), size, stream);
  launch_per_pixel(count_wrong_pixels, size, stream, output.data(), size, wrong_pixels.data());
  bench::check_result(wrong_pixels.read_first() == 0, "blurred image");

  state.add_element_count(nominal.pixels());
  state.add_global_memory_reads<float>(nominal.with_halo().pixels());
  state.add_global_memory_writes<float>(nominal.pixels());
  state.exec(nvbench::exec_tag::gpu, [&](nvbench::launch& launch) {
    implementation.blur(input.data(), output.data(), size, launch.get_stream());
  });
}

void blur(nvbench::state& state) {
  bench::run_or_skip(state, [&] { measure_blur(state); });
}

}  // namespace

NVBENCH_BENCH(blur)
    .add_string_axis("Impl", implementation_names())
    .add_int64_power_of_two_axis("Side", {8, 10, 12});
