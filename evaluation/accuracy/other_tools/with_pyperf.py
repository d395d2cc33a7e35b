"""One workload alone, since pyperf's defaults spend over ten seconds on each."""

import pyperf
import workloads

pyperf.Runner().bench_func("interpret", workloads.interpret)
