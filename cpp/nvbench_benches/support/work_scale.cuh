// ROBUSTCMP_WORK_SCALE plants a regression: more work behind the same axes and declared counts.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

namespace bench {

inline double read_work_scale() {
  const char* text = std::getenv("ROBUSTCMP_WORK_SCALE");
  if (text == nullptr || *text == '\0') {
    return 1.0;
  }
  char* end = nullptr;
  const double scale = std::strtod(text, &end);
  if (*end != '\0' || !(scale >= 0.1 && scale <= 10.0)) {
    std::fprintf(stderr, "ROBUSTCMP_WORK_SCALE must be a number from 0.1 to 10, not '%s'.\n", text);
    std::exit(2);
  }
  return scale;
}

// Read at start-up, so that a typing mistake stops the program before it records anything.
inline const double work_scale = read_work_scale();

// Moves in steps of 1/256 of the amount, so that a round size stays round. A ragged one sends
// copies and unrolled loops down a slower path, which costs far more than the added work.
inline std::int64_t scaled(std::int64_t amount) {
  const std::int64_t step = std::max<std::int64_t>(1, amount / 256);
  const double extra_steps = std::floor(amount * (work_scale - 1) / step + 0.5);
  return std::max<std::int64_t>(1, amount + static_cast<std::int64_t>(extra_steps) * step);
}

}  // namespace bench
