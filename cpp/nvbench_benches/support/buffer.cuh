// Owned memory on the device or the host.
#pragma once

#include "check.cuh"

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <string>

namespace bench {

enum class Memory { device, pinned, pageable };

// Device memory belongs to the current device. Throws Unavailable when memory is short.
template <typename T>
class Buffer {
 public:
  explicit Buffer(std::size_t size, Memory memory = Memory::device)
      : size_(size), data_(allocate(size * sizeof(T), memory), Release{memory}) {}

  T* data() const { return data_.get(); }
  std::size_t size() const { return size_; }
  std::size_t bytes() const { return size_ * sizeof(T); }

  // Waits for the device, so it also surfaces the errors of earlier launches.
  T read_first() const {
    T value{};
    CHECK_CUDA(cudaDeviceSynchronize());
    CHECK_CUDA(cudaMemcpy(&value, data(), sizeof(T), cudaMemcpyDefault));
    return value;
  }

 private:
  struct Release {
    Memory memory;

    void operator()(T* data) const noexcept {
      if (memory == Memory::pageable) {
        std::free(data);
      } else {
        warn_on_failure(memory == Memory::device ? cudaFree(data) : cudaFreeHost(data));
      }
    }
  };

  static T* allocate(std::size_t bytes, Memory memory) {
    void* data = nullptr;
    cudaError_t allocation = cudaSuccess;
    if (memory == Memory::pageable) {
      data = std::malloc(bytes);
      allocation = data ? cudaSuccess : cudaErrorMemoryAllocation;
    } else if (memory == Memory::pinned) {
      allocation = cudaHostAlloc(&data, bytes, cudaHostAllocPortable);
    } else {
      allocation = cudaMalloc(&data, bytes);
    }
    if (allocation == cudaErrorMemoryAllocation) {
      cudaGetLastError();  // handled here; later states can still run
      const std::string side = memory == Memory::device ? "device" : "host";
      throw Unavailable("Not enough " + side + " memory for " + std::to_string(bytes) + " bytes.");
    }
    CHECK_CUDA(allocation);
    return static_cast<T*>(data);
  }

  std::size_t size_;
  std::unique_ptr<T, Release> data_;
};

}  // namespace bench
