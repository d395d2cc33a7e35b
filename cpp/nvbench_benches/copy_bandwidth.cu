// Is this machine's link healthy? Each benchmark is a list of routes, copied at the same time.
#include "support/check.cuh"
#include "support/device.cuh"
#include "support/transfer.cuh"
#include "support/work_scale.cuh"

#include <nvbench/nvbench.cuh>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

using bench::Memory;
using bench::Place;
using bench::Route;
using Routes = std::vector<Route>;

const std::vector<nvbench::int64_t> byte_exponents{12, 17, 22, 27};  // 4 KiB to 128 MiB
const std::vector<std::string> host_memories{"pinned", "pageable"};

Place gpu(int device) { return {Memory::device, device}; }

int own_device(const nvbench::state& state) { return state.get_device()->get_id(); }

Place host(const nvbench::state& state) {
  const std::string& memory = state.get_string("Memory");
  if (memory != "pinned" && memory != "pageable") {
    throw std::invalid_argument("Memory must be pinned or pageable, not " + memory);
  }
  return {memory == "pinned" ? Memory::pinned : Memory::pageable, own_device(state)};
}

int require_several_devices() {
  int count = 0;
  CHECK_CUDA(cudaGetDeviceCount(&count));
  if (count < 2) {
    throw bench::Unavailable("Needs two or more GPUs.");
  }
  return count;
}

Route peer_route(int from, int to) {
  bench::enable_peer_access(from, to);
  bench::enable_peer_access(to, from);
  return {gpu(from), gpu(to)};
}

void synchronize_devices(const Routes& routes) {
  for (const Route& route : routes) {
    for (const int device : {route.from.device, route.to.device}) {
      const bench::DeviceScope scope(device);
      CHECK_CUDA(cudaDeviceSynchronize());
    }
  }
}

// A copy within one GPU reads and writes its memory; any other crosses a link once.
void declare_traffic(nvbench::state& state, const Routes& routes, std::int64_t bytes) {
  std::size_t read = 0;
  std::size_t written = 0;
  for (const auto& [from, to] : routes) {
    const bool from_gpu = from.memory == Memory::device;
    const bool to_gpu = to.memory == Memory::device;
    read += from_gpu ? bytes : 0;
    written += to_gpu && (!from_gpu || from.device == to.device) ? bytes : 0;
  }
  state.add_element_count(routes.size() * bytes);
  state.add_global_memory_reads(read);
  state.add_global_memory_writes(written);
}

void measure_routes(nvbench::state& state, const Routes& routes) {
  constexpr std::int64_t word_bytes = sizeof(bench::Transfer::Word);
  const std::int64_t bytes = state.get_int64("Bytes");
  if (bytes <= 0 || bytes % word_bytes != 0) {
    throw std::invalid_argument("Bytes must be a positive multiple of 4");
  }
  const bench::TransferGroup transfers(routes, bench::scaled(bytes / word_bytes));

  synchronize_devices(routes);
  transfers.enqueue(state.get_cuda_stream());
  synchronize_devices(routes);
  transfers.check_arrived();

  declare_traffic(state, routes, bytes);
  const auto copy = [&](nvbench::launch& launch) { transfers.enqueue(launch.get_stream()); };
  const auto& [from, to] = routes.front();
  if (from.memory == Memory::pageable || to.memory == Memory::pageable) {
    // The driver stages pageable memory, and blocks the host while it does.
    state.exec(nvbench::exec_tag::gpu | nvbench::exec_tag::sync, copy);
  } else {
    state.exec(nvbench::exec_tag::gpu, copy);
  }
}

Routes host_to_device(const nvbench::state& state) {
  return {{host(state), gpu(own_device(state))}};
}

Routes device_to_host(const nvbench::state& state) {
  return {{gpu(own_device(state)), host(state)}};
}

Routes bidirectional(const nvbench::state& state) {
  return {host_to_device(state).front(), device_to_host(state).front()};
}

Routes device_to_device(const nvbench::state& state) {
  return {{gpu(own_device(state)), gpu(own_device(state))}};
}

Routes host_to_all_devices(const nvbench::state&) {
  Routes routes;
  for (int device = 0, count = require_several_devices(); device < count; ++device) {
    routes.push_back({{Memory::pinned, device}, gpu(device)});
  }
  return routes;
}

Routes reversed(Routes routes) {
  for (Route& route : routes) {
    route = {route.to, route.from};
  }
  return routes;
}

Routes all_devices_to_host(const nvbench::state& state) {
  return reversed(host_to_all_devices(state));
}

Routes peer_gather(const nvbench::state& state) {
  Routes routes;
  for (int device = 0, count = require_several_devices(); device < count; ++device) {
    if (device != own_device(state)) {
      routes.push_back(peer_route(device, own_device(state)));
    }
  }
  return routes;
}

Routes peer_scatter(const nvbench::state& state) { return reversed(peer_gather(state)); }

Routes peer_shift(const nvbench::state&) {
  Routes routes;
  for (int device = 0, count = require_several_devices(); device < count; ++device) {
    routes.push_back(peer_route(device, (device + 1) % count));
  }
  return routes;
}

}  // namespace

#define REGISTER_COPY(routes)                                                 \
  static void copy_##routes(nvbench::state& state) {                          \
    bench::run_or_skip(state, [&] { measure_routes(state, routes(state)); }); \
  }                                                                           \
  NVBENCH_BENCH(copy_##routes)                                                \
      .set_name(#routes)                                                      \
      .add_int64_power_of_two_axis("Bytes", byte_exponents)

REGISTER_COPY(host_to_device).add_string_axis("Memory", host_memories);
REGISTER_COPY(device_to_host).add_string_axis("Memory", host_memories);
REGISTER_COPY(bidirectional).add_string_axis("Memory", host_memories);
REGISTER_COPY(device_to_device);
REGISTER_COPY(host_to_all_devices);
REGISTER_COPY(all_devices_to_host);
REGISTER_COPY(peer_gather);
REGISTER_COPY(peer_scatter);
REGISTER_COPY(peer_shift);
