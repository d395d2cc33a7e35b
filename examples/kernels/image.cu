// A change that costs time although its code never runs. The results in ref/ come from this
// program as it stands, and those in cmp/ from the same program built with -DREPAIR_DEAD_PIXELS.
// CMake builds the two as image_ref and image_cmp.
#include <nvbench/nvbench.cuh>

namespace {

constexpr int block_threads = 256;

#ifdef REPAIR_DEAD_PIXELS
// The median of the 7x7 pixels around one, which needs a register for each of them.
__device__ float median_around(const float* image, int side, int row, int column) {
  constexpr int width = 7;
  constexpr int count = width * width;
  float values[count];
#pragma unroll
  for (int i = 0; i < count; ++i) {
    const int y = min(max(row + i / width - width / 2, 0), side - 1);
    const int x = min(max(column + i % width - width / 2, 0), side - 1);
    values[i] = fmaxf(image[y * side + x], 0);
  }
#pragma unroll
  for (int i = 0; i <= count / 2; ++i) {
#pragma unroll
    for (int j = i + 1; j < count; ++j) {
      const float smaller = fminf(values[i], values[j]);
      values[j] = fmaxf(values[i], values[j]);
      values[i] = smaller;
    }
  }
  return values[count / 2];
}
#endif

__global__ void apply_gain(const float* input, float* output, int side) {
  const int row = blockIdx.y;
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  float value = input[row * side + column];
#ifdef REPAIR_DEAD_PIXELS
  if (isnan(value)) {  // The benchmark's image has no such pixel.
    value = median_around(input, side, row, column);
  }
#endif
  output[row * side + column] = 1.25f * value;
}

__global__ void invert_pixels(const float* input, float* output, int side) {
  const int pixel = blockIdx.y * side + blockIdx.x * blockDim.x + threadIdx.x;
  output[pixel] = 1 - input[pixel];
}

void measure(nvbench::state& state, decltype(apply_gain) kernel) {
  const int side = static_cast<int>(state.get_int64("Side"));
  if (side < block_threads || side > 1 << 15 || side % block_threads != 0) {
    return state.skip("Side must be a multiple of 256, up to 32768.");
  }
  const std::size_t pixels = static_cast<std::size_t>(side) * side;
  float* images = nullptr;
  NVBENCH_CUDA_CALL(cudaMalloc(&images, 2 * pixels * sizeof(float)));
  NVBENCH_CUDA_CALL(cudaMemset(images, 0, 2 * pixels * sizeof(float)));
  state.add_element_count(pixels);
  state.exec(nvbench::exec_tag::gpu, [&](nvbench::launch& launch) {
    const dim3 blocks(side / block_threads, side);
    kernel<<<blocks, block_threads, 0, launch.get_stream()>>>(images, images + pixels, side);
  });
  NVBENCH_CUDA_CALL(cudaFree(images));
}

void gain(nvbench::state& state) { measure(state, apply_gain); }
void invert(nvbench::state& state) { measure(state, invert_pixels); }

}  // namespace

NVBENCH_BENCH(gain).add_int64_power_of_two_axis("Side", {11, 12, 13});
NVBENCH_BENCH(invert).add_int64_power_of_two_axis("Side", {11, 12, 13});
