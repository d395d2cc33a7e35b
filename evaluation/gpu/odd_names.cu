// Names and values that NVBench's -b and -a handle in unexpected ways; selection.py runs them.
#include <nvbench/nvbench.cuh>

template <int N>
struct Tag {};
NVBENCH_DECLARE_TYPE_STRINGS(Tag<0>, "ns::plain", "");
NVBENCH_DECLARE_TYPE_STRINGS(Tag<1>, "pair<a, b>", "");
NVBENCH_DECLARE_TYPE_STRINGS(Tag<2>, "twin", "");
NVBENCH_DECLARE_TYPE_STRINGS(Tag<3>, "twin", "");

__global__ void nothing() {}

void plain(nvbench::state& state) {
  state.exec([](nvbench::launch& launch) { nothing<<<1, 1, 0, launch.get_stream()>>>(); });
}

template <typename T>
void typed(nvbench::state& state, nvbench::type_list<T>) {
  plain(state);
}

using Types = nvbench::type_list<int, Tag<0>, Tag<1>, Tag<2>, Tag<3>>;

NVBENCH_BENCH_TYPES(typed, NVBENCH_TYPE_AXES(Types))
    .set_type_axes_names({"T{ct}"})
    .add_int64_power_of_two_axis("N", {4, 20});
NVBENCH_BENCH(plain).set_name("floats").add_float64_axis("X", {0.1, 1 / 3.0, 0.333333, 1e-9, -2});
NVBENCH_BENCH(plain).set_name("strings").add_string_axis("S", {"a b", "a,b", "1:2", "[x]", "k=v",
                                                               " pad", "-b"});
NVBENCH_BENCH(plain).set_name("repeats").add_int64_axis("N", {1, -2, 1});
NVBENCH_BENCH(plain).set_name("repeats").add_int64_axis("N", {1, 3});
NVBENCH_BENCH(plain).set_name("2d").add_int64_axis("N", {1, 2}).add_int64_axis("N", {3, 4});
NVBENCH_BENCH(plain)
    .set_name("units")
    .add_int64_axis("Size [B]", {1, 2})
    .add_int64_axis("Block size", {32, 64});
NVBENCH_BENCH(plain).set_name("bare");
