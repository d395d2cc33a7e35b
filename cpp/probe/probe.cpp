// Records what an unmodified program launches between cudaProfilerStart and cudaProfilerStop.
//
// The CUDA driver loads this library when CUDA_INJECTION64_PATH names it. Each process then writes
// one JSON object a line to $ROBUSTCMP_PROBE_FOLDER/PID.jsonl, which robustcmp/kernels/ reads.
#include "cubin.hpp"

#include <cuda.h>
#include <cuda_occupancy.h>
#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_driver_cbid.h>
#include <cxxabi.h>
#include <dlfcn.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <limits>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>

namespace probe {
namespace {

// Later versions of these records only append fields, so the oldest that CUDA 12 has will do.
using KernelRecord = CUpti_ActivityKernel9;
using CopyRecord = CUpti_ActivityMemcpy5;
using MemsetRecord = CUpti_ActivityMemset4;

// One line of the output.
class Event {
 public:
  explicit Event(const char* kind) : text_(std::string("{\"event\":\"") + kind + '"') {}

  Event& text(const char* key, std::string_view value) {
    std::string quoted = "\"";
    for (const unsigned char character : value) {
      char escape[7];
      std::snprintf(escape, sizeof escape, "\\u%04x", character);
      const bool is_plain = character >= ' ' && character != '"' && character != '\\';
      quoted += is_plain ? std::string(1, character) : escape;
    }
    return add(key, quoted + '"');
  }
  Event& number(const char* key, std::uint64_t value) { return add(key, std::to_string(value)); }
  Event& flag(const char* key, bool value) { return add(key, value ? "true" : "false"); }
  Event& shape(const char* key, int x, int y, int z) {
    return add(key,
               '[' + std::to_string(x) + ',' + std::to_string(y) + ',' + std::to_string(z) + ']');
  }
  void write(std::FILE* file) const {
    std::fprintf(file, "%s}\n", text_.c_str());
    std::fflush(file);
  }

 private:
  Event& add(const char* key, const std::string& value) {
    text_ += std::string(",\"") + key + "\":" + value;
    return *this;
  }

  std::string text_;
};

struct Module {
  Build build;
  std::map<std::string, Code> functions;
  std::uint32_t loaded_by;         // the correlation id of the driver call that loaded it
  std::uint32_t loaded_after = 0;  // and that of the last call that loaded one before
};

// The driver calls between a start and a stop of the profiler, by their correlation ids.
struct Region {
  std::uint32_t first;
  std::uint32_t last = std::numeric_limits<std::uint32_t>::max();
};

// Kernels of several modules may share a name, as do those that CuPy or Triton compiles for each
// type. CUPTI's record of a launch holds only the name, so the driver's handles tell them apart.
struct Modules {
  std::vector<std::unique_ptr<Module>> all;
  std::unordered_map<CUmodule, const Module*> by_handle;
  std::unordered_map<CUfunction, const Module*> by_function;
  std::unordered_map<std::uint32_t, const Module*> by_launch;  // only within regions
  std::unordered_map<std::string, const Module*> by_name;      // the last loaded or launched
};

struct Session {
  std::mutex mutex;
  std::FILE* output = nullptr;
  std::string log;  // NVBench's, whose length tells which state is running
  std::vector<Region> regions;
  bool is_in_region = false;
  Modules modules;
  // CUPTI also reports what NVRTC compiles, which a program may skip once it has cached the result.
  // So only compiling within these calls, which load code, says something about a build.
  std::set<std::uint32_t> loading_calls;
  std::vector<cudaOccDeviceProp> devices;
};

// It is never destroyed, because the driver may call back while the process exits.
Session& session = *new Session;
thread_local std::uint32_t current_call = 0;

template <typename Map, typename Key>
const Module* find(const Map& map, const Key& key) {
  const auto found = map.find(key);
  return found != map.end() ? found->second : nullptr;
}

std::string demangled(const char* name) {
  const std::unique_ptr<char, void (*)(void*)> text(
      std::strncmp(name, "_Z", 2) == 0 ? abi::__cxa_demangle(name, nullptr, nullptr, nullptr)
                                       : nullptr,
      std::free);
  return text ? text.get() : name;
}

bool succeeds(CUptiResult result) {
  if (result != CUPTI_SUCCESS) {
    const char* cause = "an unknown error";
    cuptiGetResultString(result, &cause);
    Event("error").text("cause", cause).write(session.output);
  }
  return result == CUPTI_SUCCESS;
}

// The driver is looked up, not linked, so that a machine without one can build the probe.
std::vector<cudaOccDeviceProp> query_devices() {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  const auto get_count =
      reinterpret_cast<decltype(&cuDeviceGetCount)>(dlsym(driver, "cuDeviceGetCount"));
  const auto get_attribute =
      reinterpret_cast<decltype(&cuDeviceGetAttribute)>(dlsym(driver, "cuDeviceGetAttribute"));
  int count = 0;
  if (get_count == nullptr || get_attribute == nullptr || get_count(&count) != CUDA_SUCCESS) {
    return {};
  }
  std::vector<cudaOccDeviceProp> devices(count);
  for (int id = 0; id < count; ++id) {
    const auto get = [&](CUdevice_attribute attribute) {
      int value = 0;
      get_attribute(&value, attribute, id);
      return value;
    };
    cudaOccDeviceProp& device = devices[id];
    device.computeMajor = get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    device.computeMinor = get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    device.maxThreadsPerBlock = get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    device.maxThreadsPerMultiprocessor = get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
    device.regsPerBlock = get(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK);
    device.regsPerMultiprocessor = get(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR);
    device.warpSize = get(CU_DEVICE_ATTRIBUTE_WARP_SIZE);
    device.sharedMemPerBlock = get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
    device.sharedMemPerMultiprocessor =
        get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
    device.numSms = get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    device.sharedMemPerBlockOptin = get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    device.reservedSharedMemPerBlock = get(CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK);
  }
  return devices;
}

// Zero if CUDA's occupancy calculator does not know the GPU.
int blocks_per_sm(const KernelRecord& kernel) {
  if (kernel.deviceId >= session.devices.size()) {
    return 0;
  }
  const int threads = kernel.blockX * kernel.blockY * kernel.blockZ;
  cudaOccFuncAttributes function;
  function.maxThreadsPerBlock = threads;
  function.numRegs = kernel.registersPerThread;
  function.sharedSizeBytes = kernel.staticSharedMemory;
  function.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
  function.maxDynamicSharedSizeBytes = kernel.dynamicSharedMemory;
  function.numBlockBarriers = 1;
  cudaOccDeviceState state;
  if (kernel.isSharedMemoryCarveoutRequested) {
    state.carveoutConfig = kernel.sharedMemoryCarveoutRequested;
  }
  cudaOccResult result;
  const cudaOccError status =
      cudaOccMaxActiveBlocksPerMultiprocessor(&result, &session.devices[kernel.deviceId], &function,
                                              &state, threads, kernel.dynamicSharedMemory);
  return status == CUDA_OCC_SUCCESS ? result.activeBlocksPerMultiprocessor : 0;
}

// The start of an event for some work on the GPU, if a region launched it.
template <typename Record>
std::optional<Event> work_event(const char* kind, const Record& record) {
  for (std::size_t index = session.regions.size(); index-- > 0;) {
    const Region& region = session.regions[index];
    if (region.first < record.correlationId && record.correlationId < region.last) {
      return Event(kind)
          .number("region", index)
          .number("call", record.correlationId)
          .number("stream", record.graphNodeId == 0 ? record.streamId : 0)
          .number("nanoseconds", record.end > record.start ? record.end - record.start : 0);
    }
  }
  return std::nullopt;
}

void write_kernel(const KernelRecord& kernel) {
  std::optional<Event> event = work_event("kernel", kernel);
  if (!event) {
    return;
  }
  const char* name = kernel.name != nullptr ? kernel.name : "";
  const Module* module = find(session.modules.by_launch, kernel.correlationId);
  if (module == nullptr || module->functions.count(name) == 0) {
    module = find(session.modules.by_name, name);  // The nodes of a graph have no launch call.
  }
  if (module != nullptr) {
    const Code& code = module->functions.at(name);
    event->number("digest", code.digest)
        .number("code_bytes", code.bytes)
        .number("local_bytes", code.stack_bytes)
        .text("architecture", module->build.architecture)
        .text("ptx", module->build.ptx)
        .text("compiler", module->build.compiler)
        .flag("is_debug", module->build.is_debug)
        .number("loaded_after", module->loaded_after)
        .number("loaded_by", module->loaded_by);
  }
  event->text("name", demangled(name))
      .shape("grid", kernel.gridX, kernel.gridY, kernel.gridZ)
      .shape("block", kernel.blockX, kernel.blockY, kernel.blockZ)
      .shape("cluster", kernel.clusterX, kernel.clusterY, kernel.clusterZ)
      .number("registers", kernel.registersPerThread)
      .number("shared_bytes", kernel.staticSharedMemory + kernel.dynamicSharedMemory)
      .number("blocks_per_sm", blocks_per_sm(kernel))
      .write(session.output);
}

template <typename Record>
void write_copy(const Record& copy) {
  if (std::optional<Event> event = work_event("transfer", copy)) {
    event->number("bytes", copy.bytes)
        .number("source", copy.srcKind)
        .number("destination", copy.dstKind)
        .write(session.output);
  }
}

void write_record(const CUpti_Activity* record) {
  switch (record->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      return write_kernel(*reinterpret_cast<const KernelRecord*>(record));
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      return write_copy(*reinterpret_cast<const CopyRecord*>(record));
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
      return write_copy(*reinterpret_cast<const CUpti_ActivityMemcpyPtoP4*>(record));
    case CUPTI_ACTIVITY_KIND_MEMSET: {
      const auto& memset = *reinterpret_cast<const MemsetRecord*>(record);
      if (std::optional<Event> event = work_event("transfer", memset)) {
        event->number("bytes", memset.bytes)
            .number("destination", memset.memoryKind)
            .write(session.output);
      }
      return;
    }
    case CUPTI_ACTIVITY_KIND_JIT: {
      const std::uint32_t call = reinterpret_cast<const CUpti_ActivityJit*>(record)->correlationId;
      if (session.loading_calls.count(call) != 0) {
        Event("jit").number("call", call).write(session.output);
      }
      return;
    }
    default:
      return;
  }
}

void CUPTIAPI give_buffer(std::uint8_t** buffer, std::size_t* size, std::size_t* most_records) {
  *size = 1 << 20;
  *buffer = static_cast<std::uint8_t*>(std::malloc(*size));
  *most_records = 0;
}

void CUPTIAPI take_buffer(CUcontext context, std::uint32_t stream, std::uint8_t* buffer,
                          std::size_t, std::size_t used) {
  std::size_t dropped = 0;
  cuptiActivityGetNumDroppedRecords(context, stream, &dropped);
  const std::lock_guard lock(session.mutex);
  if (dropped > 0) {
    Event("error").text("cause", "it dropped records").write(session.output);
  }
  CUpti_Activity* record = nullptr;
  while (cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS) {
    write_record(record);
  }
  std::free(buffer);
}

void add_module(const CUpti_ModuleResourceData& loaded) {
  std::unique_ptr<Module> module;
  try {
    const Cubin cubin({loaded.pCubin, loaded.cubinSize});
    module.reset(new Module{cubin.build(), cubin.functions(), current_call});
  } catch (const std::out_of_range&) {
    return;  // Its kernels are still recorded, without their machine code.
  }
  const std::lock_guard lock(session.mutex);
  session.loading_calls.insert(current_call);
  if (!session.modules.all.empty()) {
    const Module& last = *session.modules.all.back();
    module->loaded_after = last.loaded_by != current_call ? last.loaded_by : last.loaded_after;
  }
  for (const auto& function : module->functions) {
    session.modules.by_name[function.first] = module.get();
  }
  session.modules.all.push_back(std::move(module));
}

void start_region(std::uint32_t call) {
  static const std::vector<cudaOccDeviceProp> devices = query_devices();
  struct stat log = {};
  stat(session.log.c_str(), &log);
  const std::lock_guard lock(session.mutex);
  session.devices = devices;
  if (session.is_in_region) {
    session.regions.back().last = session.regions.back().first;  // Only the innermost counts.
  }
  session.is_in_region = true;
  session.regions.push_back({call});
  Event("region").number("log_bytes", log.st_size).write(session.output);
}

void stop_region(std::uint32_t call) {
  {
    const std::lock_guard lock(session.mutex);
    if (session.is_in_region) {
      session.regions.back().last = call;
    }
    session.is_in_region = false;
  }
  succeeds(cuptiActivityFlushAll(0));
}

// The module that a driver call has loaded. With lazy loading, that may be any call that needs it.
const Module* loaded_by(std::uint32_t call) {
  const auto& all = session.modules.all;
  return !all.empty() && all.back()->loaded_by == call ? all.back().get() : nullptr;
}

void note_launch(CUfunction function, const CUpti_CallbackData& call) {
  Modules& modules = session.modules;
  const std::string name = call.symbolName != nullptr ? call.symbolName : "";
  const Module*& module = modules.by_function[function];
  const Module* fresh = loaded_by(call.correlationId);
  if (fresh != nullptr || module == nullptr || module->functions.count(name) == 0) {
    module = find(modules.by_name, name);
  }
  if (module != nullptr) {
    modules.by_name[name] = module;
    if (session.is_in_region) {
      modules.by_launch[call.correlationId] = module;
    }
  }
}

// CUPTI passes a call's arguments as a struct. These are the first fields of those that matter.
struct LoadArguments {
  CUmodule* module;
};
struct GetFunctionArguments {
  CUfunction* function;
  CUmodule module;
};
struct LaunchArguments {
  CUfunction function;
};
struct LaunchExArguments {
  const void* configuration;
  CUfunction function;
};

template <typename Arguments>
const Arguments& arguments_of(const CUpti_CallbackData& call) {
  return *static_cast<const Arguments*>(call.functionParams);
}

void finish_call(CUpti_CallbackId id, const CUpti_CallbackData& call) {
  if (id == CUPTI_DRIVER_TRACE_CBID_cuProfilerStart) {
    return start_region(call.correlationId);
  }
  if (id == CUPTI_DRIVER_TRACE_CBID_cuProfilerStop) {
    return stop_region(call.correlationId);
  }
  if (*static_cast<const CUresult*>(call.functionReturnValue) != CUDA_SUCCESS) {
    return;
  }
  const std::lock_guard lock(session.mutex);
  Modules& modules = session.modules;
  switch (id) {
    case CUPTI_DRIVER_TRACE_CBID_cuModuleLoad:
    case CUPTI_DRIVER_TRACE_CBID_cuModuleLoadData:
    case CUPTI_DRIVER_TRACE_CBID_cuModuleLoadDataEx:
    case CUPTI_DRIVER_TRACE_CBID_cuModuleLoadFatBinary:
      modules.by_handle[*arguments_of<LoadArguments>(call).module] = loaded_by(call.correlationId);
      return;
    case CUPTI_DRIVER_TRACE_CBID_cuModuleGetFunction: {
      const auto& arguments = arguments_of<GetFunctionArguments>(call);
      if (const Module* fresh = loaded_by(call.correlationId)) {
        modules.by_handle[arguments.module] = fresh;
      }
      modules.by_function[*arguments.function] = modules.by_handle[arguments.module];
      return;
    }
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz:
      return note_launch(arguments_of<LaunchArguments>(call).function, call);
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz:
      return note_launch(arguments_of<LaunchExArguments>(call).function, call);
    default:
      return;
  }
}

void CUPTIAPI on_callback(void*, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                          const void* data) {
  if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
    const void* loaded = static_cast<const CUpti_ResourceData*>(data)->resourceDescriptor;
    return add_module(*static_cast<const CUpti_ModuleResourceData*>(loaded));
  }
  const auto& call = *static_cast<const CUpti_CallbackData*>(data);
  if (call.callbackSite == CUPTI_API_ENTER) {
    current_call = call.correlationId;
    if (std::strstr(call.functionName, "ModuleLoad") ||
        std::strstr(call.functionName, "LibraryLoad")) {
      const std::lock_guard lock(session.mutex);
      session.loading_calls.insert(call.correlationId);
    }
  } else {
    finish_call(id, call);
  }
}

void start(const std::string& folder) {
  session.output = std::fopen((folder + '/' + std::to_string(getpid()) + ".jsonl").c_str(), "we");
  if (session.output == nullptr) {
    return;
  }
  session.log = folder + "/log.md";
  CUpti_SubscriberHandle subscriber;
  if (!succeeds(cuptiSubscribe(&subscriber, on_callback, nullptr))) {
    return;
  }
  succeeds(cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API));
  succeeds(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                               CUPTI_CBID_RESOURCE_MODULE_LOADED));
  succeeds(cuptiActivityRegisterCallbacks(give_buffer, take_buffer));
  for (const CUpti_ActivityKind kind :
       {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
        CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET, CUPTI_ACTIVITY_KIND_JIT}) {
    succeeds(cuptiActivityEnable(kind));
  }
  // Work on a stream other than NVBench's may still be running when its region stops.
  std::atexit([] { cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED); });
}

}  // namespace
}  // namespace probe

extern "C" __attribute__((visibility("default"))) int InitializeInjection() {
  static std::once_flag once;
  if (const char* folder = std::getenv("ROBUSTCMP_PROBE_FOLDER")) {
    std::call_once(once, probe::start, folder);
  }
  return 1;
}
