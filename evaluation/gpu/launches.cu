// Each way of launching work that a trace must see. `evaluation.gpu.trace` checks what it saw.
#include <nvbench/nvbench.cuh>

#include <stdexcept>
#include <string>

constexpr int count = 1 << 20;
constexpr int bytes = count * sizeof(float);

__global__ void set_up(float* values) { values[threadIdx.x] = 1; }

template <int step>
__global__ void add(float* values) {
  values[blockIdx.x * blockDim.x + threadIdx.x] += step;
}

__global__ void spill(float* values, int index) {
  float local[64];
  for (int i = 0; i < 64; ++i) {
    local[i] = values[i];
  }
  local[(index + threadIdx.x) % 64] += 1;
  values[threadIdx.x] = local[index];
}

__global__ void share(float* values) {
  extern __shared__ float tile[];
  tile[threadIdx.x] = values[threadIdx.x];
  __syncthreads();
  values[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x];
}

void launches(nvbench::state& state) {
  static float host[count];
  float* values = nullptr;
  NVBENCH_CUDA_CALL(cudaMalloc(&values, 2 * bytes));
  const cudaStream_t stream = state.get_cuda_stream();
  set_up<<<1, 256, 0, stream>>>(values);
  const auto time = [&](auto work) {
    state.exec(nvbench::exec_tag::gpu | nvbench::exec_tag::sync, [&](nvbench::launch&) { work(); });
  };
  const auto add_thrice = [&] {
    add<1><<<count / 256, 256, 0, stream>>>(values);
    add<1><<<count / 256, 256, 0, stream>>>(values);
    add<2><<<count / 128, 128, 0, stream>>>(values);
  };

  const std::string& way = state.get_string("Way");
  if (way == "plain") {
    time(add_thrice);
  } else if (way == "skipped") {
    state.skip("It has no timed region.");
  } else if (way == "graph") {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    NVBENCH_CUDA_CALL(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    add_thrice();
    NVBENCH_CUDA_CALL(cudaStreamEndCapture(stream, &graph));
    NVBENCH_CUDA_CALL(cudaGraphInstantiate(&executable, graph));
    time([&] { cudaGraphLaunch(executable, stream); });
  } else if (way == "throws") {
    time([&] {
      set_up<<<1, 256, 0, stream>>>(values);
      throw std::runtime_error("It fails within its timed region.");
    });
  } else if (way == "copies") {
    time([&] {
      cudaMemcpyAsync(values, host, bytes, cudaMemcpyHostToDevice, stream);
      cudaMemcpyAsync(values + count, values, bytes, cudaMemcpyDeviceToDevice, stream);
      cudaMemsetAsync(values, 0, 4096, stream);
    });
  } else if (way == "resources") {
    time([&] {
      spill<<<1, 256, 0, stream>>>(values, 3);
      share<<<1, 256, 40960, stream>>>(values);
    });
  } else if (way == "timer") {
    state.exec(nvbench::exec_tag::gpu | nvbench::exec_tag::timer,
               [&](nvbench::launch&, auto& timer) {
                 set_up<<<1, 256, 0, stream>>>(values);
                 timer.start();
                 add_thrice();
                 timer.stop();
               });
  } else {
    time([] {});
  }
  NVBENCH_CUDA_CALL(cudaFree(values));
}

NVBENCH_BENCH(launches).add_string_axis("Way", {"plain", "skipped", "graph", "throws", "copies",
                                                "resources", "timer", "nothing"});
