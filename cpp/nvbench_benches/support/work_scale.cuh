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

inline std::int64_t scaled(std::int64_t amount) {
  return std::max<std::int64_t>(1, std::llround(static_cast<double>(amount) * work_scale));
}

}  // namespace bench
