// Copies between any two memories, alone or several at once.
#pragma once

#include "buffer.cuh"
#include "check.cuh"
#include "device.cuh"

#include <nvbench/nvbench.cuh>

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

namespace bench {

// A memory, and the GPU that owns it or, for host memory, copies it.
struct Place {
  Memory memory;
  int device;
};

struct Route {
  Place from;
  Place to;
};

// One copy with its two buffers. The source holds 1, 2, 3, ... and the destination zeros.
class Transfer {
 public:
  using Word = std::uint32_t;

  Transfer(Route route, std::size_t words)
      : source_(allocate(route.from, words)), destination_(allocate(route.to, words)) {
    for_each_chunk([&](std::size_t offset, std::vector<Word>& chunk) {
      copy(destination_.data() + offset, chunk.data(), chunk.size());
      std::iota(chunk.begin(), chunk.end(), static_cast<Word>(offset + 1));
      copy(source_.data() + offset, chunk.data(), chunk.size());
    });
  }

  void enqueue(cudaStream_t stream) const {
    CHECK_CUDA(cudaMemcpyAsync(destination_.data(), source_.data(), source_.bytes(),
                               cudaMemcpyDefault, stream));
  }

  void check_arrived() const {
    for_each_chunk([&](std::size_t offset, std::vector<Word>& chunk) {
      copy(chunk.data(), destination_.data() + offset, chunk.size());
      auto expected = static_cast<Word>(offset);
      check_result(std::all_of(chunk.begin(), chunk.end(), [&](Word w) { return w == ++expected; }),
                   "copied data");
    });
  }

 private:
  static Buffer<Word> allocate(Place place, std::size_t words) {
    const DeviceScope scope(place.device);
    return Buffer<Word>(words, place.memory);
  }

  static void copy(Word* to, const Word* from, std::size_t words) {
    CHECK_CUDA(cudaMemcpy(to, from, words * sizeof(Word), cudaMemcpyDefault));
  }

  // Visits zeroed chunks, so that filling and checking need no third buffer of full size.
  template <typename Visit>
  void for_each_chunk(Visit visit) const {
    constexpr std::size_t chunk_words = 1 << 18;
    std::vector<Word> chunk;
    for (std::size_t offset = 0; offset < source_.size(); offset += chunk_words) {
      chunk.assign(std::min(chunk_words, source_.size() - offset), 0);
      visit(offset, chunk);
    }
  }

  Buffer<Word> source_;
  Buffer<Word> destination_;
};

// Transfers that start together, each on a stream of its source's GPU.
class TransferGroup {
 public:
  TransferGroup(const std::vector<Route>& routes, std::size_t words) {
    for (const Route& route : routes) {
      const DeviceScope scope(route.from.device);
      lanes_.push_back({route.from.device, Transfer(route, words), {}, {}});
    }
  }

  // `stream` goes on once every transfer is done, so its events time them all.
  void enqueue(cudaStream_t stream) const {
    if (lanes_.size() == 1) {  // forking would add microseconds to a small copy
      lanes_.front().transfer.enqueue(stream);
      return;
    }
    CHECK_CUDA(cudaEventRecord(start_, stream));
    for (const Lane& lane : lanes_) {
      const DeviceScope scope(lane.device);
      CHECK_CUDA(cudaStreamWaitEvent(lane.stream, start_));
      lane.transfer.enqueue(lane.stream);
      CHECK_CUDA(cudaEventRecord(lane.done, lane.stream));
    }
    for (const Lane& lane : lanes_) {
      CHECK_CUDA(cudaStreamWaitEvent(stream, lane.done));
    }
  }

  void check_arrived() const {
    for (const Lane& lane : lanes_) {
      lane.transfer.check_arrived();
    }
  }

 private:
  struct Lane {
    int device;
    Transfer transfer;
    nvbench::cuda_stream stream;
    Event done;
  };

  Event start_;
  std::vector<Lane> lanes_;
};

}  // namespace bench
