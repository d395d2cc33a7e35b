// What does CUB gain over a simple reduction? Twin: python/nvbench_benches/reduce.py.
#include "support/buffer.cuh"
#include "support/check.cuh"
#include "support/work_scale.cuh"

#include <cub/device/device_reduce.cuh>
#include <cuda/std/limits>
#include <nvbench/nvbench.cuh>

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <string>

namespace {

using bench::Buffer;

constexpr int block_threads = 1024;
constexpr int blocks_per_sm = 4;

// The input is a sawtooth around zero, so a float sum is exact in any order. The extremes come
// last, where a reduction that stops early misses them.
constexpr int sawtooth_peak = 50;
constexpr int sawtooth_period = 2 * sawtooth_peak + 1;
constexpr int lowest_value = -1000;
constexpr int highest_value = 3000;

template <typename T>
__global__ void fill_input(T* values, std::int64_t count) {
  const std::int64_t i = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count - 2) {
    values[i] = static_cast<T>(i % sawtooth_period - sawtooth_peak);
  } else if (i < count) {
    values[i] = static_cast<T>(i == count - 2 ? lowest_value : highest_value);
  }
}

struct Sum {
  template <typename T>
  static constexpr T identity = 0;

  template <typename T>
  __device__ static T combine(T a, T b) {
    return a + b;
  }

  template <typename... Args>
  static cudaError_t run_cub(Args&&... args) {
    return cub::DeviceReduce::Sum(args...);
  }

  static std::int64_t expected(std::int64_t count) {
    const std::int64_t rest = (count - 2) % sawtooth_period;  // whole teeth add up to zero
    return rest * (rest - 1) / 2 - rest * sawtooth_peak + lowest_value + highest_value;
  }
};

struct Min {
  template <typename T>
  static constexpr T identity = cuda::std::numeric_limits<T>::max();

  template <typename T>
  __device__ static T combine(T a, T b) {
    return b < a ? b : a;
  }

  template <typename... Args>
  static cudaError_t run_cub(Args&&... args) {
    return cub::DeviceReduce::Min(args...);
  }

  static std::int64_t expected(std::int64_t) { return lowest_value; }
};

struct Max {
  template <typename T>
  static constexpr T identity = cuda::std::numeric_limits<T>::lowest();

  template <typename T>
  __device__ static T combine(T a, T b) {
    return a < b ? b : a;
  }

  template <typename... Args>
  static cudaError_t run_cub(Args&&... args) {
    return cub::DeviceReduce::Max(args...);
  }

  static std::int64_t expected(std::int64_t) { return highest_value; }
};

// One block strides over the whole input, so all multiprocessors but one stay idle.
template <typename Op, typename T>
__global__ void __launch_bounds__(block_threads)
    reduce_in_one_block(const T* values, std::int64_t count, T* result) {
  __shared__ T partials[block_threads];
  T partial = Op::template identity<T>;
  for (std::int64_t i = threadIdx.x; i < count; i += block_threads) {
    partial = Op::combine(partial, values[i]);
  }
  partials[threadIdx.x] = partial;
  for (unsigned half = block_threads / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) {
      partials[threadIdx.x] = Op::combine(partials[threadIdx.x], partials[threadIdx.x + half]);
    }
  }
  if (threadIdx.x == 0) {
    *result = partials[0];
  }
}

// Fills the input, and declares the work of one reduction.
template <typename T>
void prepare(nvbench::state& state, const Buffer<T>& input, std::int64_t count) {
  const auto blocks = static_cast<unsigned>((count + block_threads - 1) / block_threads);
  fill_input<<<blocks, block_threads, 0, state.get_cuda_stream()>>>(input.data(), count);
  CHECK_CUDA(cudaGetLastError());

  const std::int64_t elements = state.get_int64("Elements");
  state.add_element_count(elements);
  state.add_global_memory_reads<T>(elements);
  state.add_global_memory_writes<T>(1);
}

template <typename Op, typename T>
void measure_reduction(nvbench::state& state) {
  const std::int64_t elements = state.get_int64("Elements");
  const std::int64_t count = std::max<std::int64_t>(2, bench::scaled(elements));
  const Buffer<T> input(count);
  const Buffer<T> result(1);
  const T* values = input.data();
  prepare(state, input, count);
  CHECK_CUDA(cudaMemsetAsync(result.data(), 0, result.bytes(), state.get_cuda_stream()));

  const auto check_and_time = [&](auto reduce) {
    reduce(state.get_cuda_stream());
    bench::check_result(result.read_first() == static_cast<T>(Op::expected(count)), "reduction");
    state.exec(nvbench::exec_tag::gpu,
               [&](nvbench::launch& launch) { reduce(launch.get_stream()); });
  };

  const std::string& impl = state.get_string("Impl");
  if (impl == "simple") {
    check_and_time([&](cudaStream_t stream) {
      reduce_in_one_block<Op><<<1, block_threads, 0, stream>>>(values, count, result.data());
      CHECK_CUDA(cudaGetLastError());
    });
  } else if (impl == "cub") {
    std::size_t scratch_bytes = 0;
    CHECK_CUDA(Op::run_cub(nullptr, scratch_bytes, values, result.data(), count));
    const Buffer<std::byte> scratch(scratch_bytes);
    check_and_time([&](cudaStream_t stream) {
      CHECK_CUDA(Op::run_cub(scratch.data(), scratch_bytes, values, result.data(), count, stream));
    });
  } else {
    throw std::invalid_argument("Impl must be simple or cub, not " + impl);
  }
}

template <typename Op, typename T>
void reduction(nvbench::state& state) {
  bench::run_or_skip(state, [&] { measure_reduction<Op, T>(state); });
}

template <typename T>
void reduce_sum(nvbench::state& state, nvbench::type_list<T>) {
  reduction<Sum, T>(state);
}

template <typename T>
void reduce_min(nvbench::state& state, nvbench::type_list<T>) {
  reduction<Min, T>(state);
}

template <typename T>
void reduce_max(nvbench::state& state, nvbench::type_list<T>) {
  reduction<Max, T>(state);
}

// Each warp adds its part to the result, so any block size of whole warps works.
__global__ void sum_by_warps(const int* values, std::int64_t count, int* result) {
  const std::int64_t stride = std::int64_t{gridDim.x} * blockDim.x;
  int partial = 0;
  for (std::int64_t i = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x; i < count;
       i += stride) {
    partial += values[i];
  }
  for (int offset = warpSize / 2; offset > 0; offset /= 2) {
    partial += __shfl_down_sync(0xffffffff, partial, offset);
  }
  if (threadIdx.x % warpSize == 0) {
    atomicAdd(result, partial);
  }
}

// Which block size is best? This is the axis that `robustcmp rank` races in the manual.
void block_size(nvbench::state& state) {
  bench::run_or_skip(state, [&] {
    const auto threads = static_cast<unsigned>(state.get_int64("Threads"));
    if (threads == 0 || threads % 32 != 0) {
      throw std::invalid_argument("Threads must be a multiple of 32");
    }
    const std::int64_t count =
        std::max<std::int64_t>(2, bench::scaled(state.get_int64("Elements")));
    const Buffer<int> input(count);
    const Buffer<int> result(1);
    prepare(state, input, count);
    const auto blocks =
        static_cast<unsigned>(blocks_per_sm * state.get_device()->get_number_of_sms());
    const auto reduce = [&](cudaStream_t stream) {
      CHECK_CUDA(cudaMemsetAsync(result.data(), 0, result.bytes(), stream));
      sum_by_warps<<<blocks, threads, 0, stream>>>(input.data(), count, result.data());
      CHECK_CUDA(cudaGetLastError());
    };
    reduce(state.get_cuda_stream());
    bench::check_result(result.read_first() == Sum::expected(count), "reduction");
    state.exec(nvbench::exec_tag::gpu,
               [&](nvbench::launch& launch) { reduce(launch.get_stream()); });
  });
}

using ValueTypes = nvbench::type_list<std::int32_t, std::int64_t, float, double>;

}  // namespace

#define REGISTER_REDUCTION(function, name)                     \
  NVBENCH_BENCH_TYPES(function, NVBENCH_TYPE_AXES(ValueTypes)) \
      .set_name(name)                                          \
      .set_type_axes_names({"T"})                              \
      .add_string_axis("Impl", {"simple", "cub"})              \
      .add_int64_power_of_two_axis("Elements", {16, 20, 24, 28})

REGISTER_REDUCTION(reduce_sum, "sum");
REGISTER_REDUCTION(reduce_min, "min");
REGISTER_REDUCTION(reduce_max, "max");

NVBENCH_BENCH(block_size)
    .add_int64_axis("Threads", {64, 128, 192, 256, 320, 384, 448, 512, 768, 1024})
    .add_int64_power_of_two_axis("Elements", {20, 24, 28});
