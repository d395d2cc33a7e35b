// Scoped ownership of CUDA's per-device state.
#pragma once

#include "check.cuh"

#include <memory>
#include <string>

namespace bench {

// Makes a device current until the end of the scope.
class DeviceScope {
 public:
  explicit DeviceScope(int device) {
    CHECK_CUDA(cudaGetDevice(&previous_));
    CHECK_CUDA(cudaSetDevice(device));
  }
  ~DeviceScope() { warn_on_failure(cudaSetDevice(previous_)); }
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;

 private:
  int previous_ = 0;
};

// An event of the current device that orders streams and keeps no time.
class Event {
 public:
  Event() {
    cudaEvent_t event = nullptr;
    CHECK_CUDA(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    event_.reset(event);
  }

  operator cudaEvent_t() const { return event_.get(); }

 private:
  struct Destroy {
    void operator()(cudaEvent_t event) const noexcept { warn_on_failure(cudaEventDestroy(event)); }
  };

  std::unique_ptr<CUevent_st, Destroy> event_;
};

// Lets `device` reach the memory of `peer` directly, for the rest of the process.
inline void enable_peer_access(int device, int peer) {
  int is_possible = 0;
  CHECK_CUDA(cudaDeviceCanAccessPeer(&is_possible, device, peer));
  if (!is_possible) {
    throw Unavailable("GPU " + std::to_string(device) + " has no peer access to GPU " +
                      std::to_string(peer) + ".");
  }
  const DeviceScope scope(device);
  const cudaError_t enabling = cudaDeviceEnablePeerAccess(peer, 0);
  if (enabling == cudaErrorPeerAccessAlreadyEnabled) {
    cudaGetLastError();  // by an earlier state
  } else {
    CHECK_CUDA(enabling);
  }
}

}  // namespace bench
