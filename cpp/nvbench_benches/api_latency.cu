// What does a call through cuda.bindings cost over C++? This is the C++ side.
// Twin: python/nvbench_benches/api_latency.py, which makes the same driver calls.
#include "support/buffer.cuh"
#include "support/check.cuh"
#include "support/driver.cuh"
#include "support/work_scale.cuh"

#include <nvbench/nvbench.cuh>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

constexpr std::int64_t many_calls = 1000;  // a sample, so that reading the clock does not count
constexpr std::int64_t few_calls = 100;    // for those that take microseconds
constexpr std::size_t allocation_bytes = 4096;
constexpr std::uint64_t payload = 0x0123456789abcdef;

__global__ void empty_kernel() {}

// Each method makes its call `times` times, and says whether the last answer was right.
class Calls {
 public:
  Calls() {
    *host_word_.data() = payload;
    CHECK_CUDA(cudaMemset(device_word_.data(), 0, device_word_.bytes()));
    CHECK_CUDA(cudaGetDevice(&device_));
    CHECK_CUDA(cudaGetFuncBySymbol(&kernel_, reinterpret_cast<const void*>(empty_kernel)));
  }

  bool device_count(std::int64_t times) const {
    int count = 0;
    while (times-- > 0) {
      CHECK_DRIVER(driver_.cuDeviceGetCount(&count));
    }
    return count > device_;
  }

  bool device_attribute(std::int64_t times) const {
    int warp_size = 0;
    while (times-- > 0) {
      CHECK_DRIVER(
          driver_.cuDeviceGetAttribute(&warp_size, CU_DEVICE_ATTRIBUTE_WARP_SIZE, device_));
    }
    return warp_size == 32;
  }

  bool current_context(std::int64_t times) const {
    CUcontext context = nullptr;
    while (times-- > 0) {
      CHECK_DRIVER(driver_.cuCtxGetCurrent(&context));
    }
    return context != nullptr;
  }

  bool context_device(std::int64_t times) const {
    CUdevice device = -1;
    while (times-- > 0) {
      CHECK_DRIVER(driver_.cuCtxGetDevice(&device));
    }
    return device == device_;
  }

  bool context_synchronize(std::int64_t times) const {
    while (times-- > 0) {
      CHECK_DRIVER(driver_.cuCtxSynchronize());
    }
    return true;  // the status is the whole answer
  }

  bool stream_synchronize(std::int64_t times) const {
    while (times-- > 0) {
      CHECK_DRIVER(driver_.cuStreamSynchronize(stream_));
    }
    return true;
  }

  bool stream_create_destroy(std::int64_t times) const {
    CUstream stream = nullptr;
    while (times-- > 0) {
      CHECK_DRIVER(driver_.cuStreamCreate(&stream, CU_STREAM_DEFAULT));
      CHECK_DRIVER(driver_.cuStreamDestroy(stream));
    }
    return stream != nullptr;
  }

  bool event_create_destroy(std::int64_t times) const {
    CUevent event = nullptr;
    while (times-- > 0) {
      CHECK_DRIVER(driver_.cuEventCreate(&event, CU_EVENT_DEFAULT));
      CHECK_DRIVER(driver_.cuEventDestroy(event));
    }
    return event != nullptr;
  }

  bool allocate_free(std::int64_t times) const {
    CUdeviceptr address = 0;
    while (times-- > 0) {
      CHECK_DRIVER(driver_.cuMemAlloc(&address, allocation_bytes));
      CHECK_DRIVER(driver_.cuMemFree(address));
    }
    return address != 0;
  }

  bool pointer_attribute(std::int64_t times) const {
    unsigned memory_type = 0;
    while (times-- > 0) {
      CHECK_DRIVER(driver_.cuPointerGetAttribute(&memory_type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                                 device_address()));
    }
    return memory_type == CU_MEMORYTYPE_DEVICE;
  }

  bool small_copy(std::int64_t times) const {
    while (times-- > 0) {
      CHECK_DRIVER(driver_.cuMemcpyHtoD(device_address(), host_word_.data(), sizeof(payload)));
    }
    return true;  // payload_arrived checks it, outside the timing
  }

  bool empty_launch(std::int64_t times) const {
    while (times-- > 0) {
      CHECK_DRIVER(driver_.cuLaunchKernel(kernel_, 1, 1, 1, 1, 1, 1, 0, stream_, nullptr, nullptr));
    }
    return true;
  }

  bool payload_arrived() const { return device_word_.read_first() == payload; }

 private:
  CUdeviceptr device_address() const { return reinterpret_cast<CUdeviceptr>(device_word_.data()); }

  nvbench::cuda_stream stream_;  // first: creating it makes the primary context current
  bench::Driver driver_;
  bench::Buffer<std::uint64_t> host_word_{1, bench::Memory::pinned};
  bench::Buffer<std::uint64_t> device_word_{1};
  int device_ = 0;
  CUfunction kernel_ = nullptr;
};

struct Case {
  std::string name;
  bool (Calls::*repeat)(std::int64_t times) const;
  std::int64_t calls;
  std::size_t bytes_per_call = 0;
};

const Case cases[] = {
    {"device_count", &Calls::device_count, many_calls},
    {"device_attribute", &Calls::device_attribute, many_calls},
    {"current_context", &Calls::current_context, many_calls},
    {"context_device", &Calls::context_device, many_calls},
    {"context_synchronize", &Calls::context_synchronize, few_calls},
    {"stream_synchronize", &Calls::stream_synchronize, few_calls},
    {"stream_create_destroy", &Calls::stream_create_destroy, few_calls},
    {"event_create_destroy", &Calls::event_create_destroy, many_calls},
    {"allocate_free", &Calls::allocate_free, few_calls},
    {"pointer_attribute", &Calls::pointer_attribute, many_calls},
    {"small_copy", &Calls::small_copy, few_calls, sizeof(payload)},
    {"empty_launch", &Calls::empty_launch, few_calls},
};

std::vector<std::string> case_names() {
  std::vector<std::string> names;
  for (const Case& each : cases) {
    names.push_back(each.name);
  }
  return names;
}

const Case& find_case(const std::string& name) {
  for (const Case& each : cases) {
    if (each.name == name) {
      return each;
    }
  }
  throw std::invalid_argument("there is no Call named " + name);
}

void measure_call(nvbench::state& state) {
  const Case& chosen = find_case(state.get_string("Call"));
  const Calls calls;
  bench::check_result((calls.*chosen.repeat)(1), chosen.name);
  if (chosen.bytes_per_call > 0) {
    bench::check_result(calls.payload_arrived(), "copied data");
    state.add_global_memory_writes(chosen.calls * chosen.bytes_per_call);
  }
  state.add_element_count(chosen.calls);

  const std::int64_t times = bench::scaled(chosen.calls);
  state.exec(nvbench::exec_tag::no_gpu | nvbench::exec_tag::timer,
             [&](nvbench::launch&, auto& timer) {
               timer.start();
               (calls.*chosen.repeat)(times);
               timer.stop();
               CHECK_CUDA(cudaDeviceSynchronize());  // every sample starts with an empty queue
             });
}

void api_latency(nvbench::state& state) {
  bench::run_or_skip(state, [&] { measure_call(state); });
}

}  // namespace

NVBENCH_BENCH(api_latency).set_is_cpu_only(true).add_string_axis("Call", case_names());
