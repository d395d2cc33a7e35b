"""Which kernel is which, and the line that tells two traces apart."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from robustcmp.kernels.explain import explain
from robustcmp.kernels.matching import pair_kernels, short_name
from robustcmp.kernels.table import kernel_table
from robustcmp.model.traces import Build, Kernel, StateTrace, Transfer

BUILD = Build(architecture="sm_90", ptx="compute_90", compiler="13.0")
SWEEP = Kernel(
    name="Sweep",
    signature="void cub::_V_300500_SM_900::detail::Sweep<Policy900, int>(int*)",
    count=1,
    duration=900e-6,
    grid=(528, 1, 1),
    block=(384, 1, 1),
    registers=56,
    shared_bytes=1024,
    local_bytes=0,
    blocks_per_sm=3,
    code_digest="a",
    code_bytes=8192,
    build=BUILD,
)
INIT = replace(SWEEP, name="Init", signature="Init(int*)", duration=100e-6, code_digest="b")
COPY = Transfer(source="pinned", destination="device", bytes=1 << 20, count=1, duration=30e-6)


def trace(*work, **facts):
    kernels = tuple(one for one in work if isinstance(one, Kernel))
    transfers = tuple(one for one in work if isinstance(one, Transfer))
    return StateTrace(kernels=kernels, transfers=transfers, **facts)


def sweep(**changes):
    return replace(SWEEP, **changes)


def built(**changes):
    return sweep(build=replace(BUILD, **changes), code_digest="c")


@pytest.mark.parametrize(
    ("signature", "name"),
    [
        ("cupy_sum", "cupy_sum"),
        ("(anonymous namespace)::blur(float const*, (anonymous namespace)::Size)", "blur"),
        ("void a::b::Sort<a::P<int, (a::Kind)0>, void (*)(int)>(a::P<int>*)", "Sort"),
        (
            "void at::kernel<8, f(int)::{lambda()#1}::operator()() const::{lambda()#2}>(int)",
            "kernel",
        ),
        ("std::enable_if<(3)>(2), void>::type ns::gemm<3>(float*)", "gemm"),
        ("void apply<&(A::operator<(A))>(int)", "apply"),
        ("_ZN3cub16_V_300600_SM_9006detail12DeviceReduceINS_6PolicyEEEvPi", "DeviceReduce"),
        ("_ZN33_GLOBAL__N__ee40aebd_4_k_cu__Z1ff5spillEPfi", "spill"),
        ("__nv_static_27__a1b2_4_k_cu_c3d4__ZL4fillPf", "fill"),
        ("_Z4scan4Sizei", "scan"),
        ("", ""),
    ],
)
def test_short_names(signature, name):
    assert short_name(signature) == name


@given(st.text("_ZNL019a<>():, "))
def test_any_name_has_a_short_one(signature):
    assert len(short_name(signature)) <= len(signature)


def test_kernels_of_one_name_pair_by_their_types_in_any_version():
    ref = [sweep(signature=f"void cub::_V_300500_SM_900::Sweep<{kind}>()") for kind in "AB"]
    cmp = [
        sweep(signature=f"void cub::_V_300600_SM_900::Sweep<{kind}>()", code_digest=kind)
        for kind in "BA"
    ]
    assert [(one.ref, one.cmp) for one in pair_kernels(ref, cmp)] == [
        (ref[1], cmp[0]),
        (ref[0], cmp[1]),
    ]


@pytest.mark.parametrize(
    ("cmp", "kind", "text"),
    [
        (
            [sweep(signature="void cub::_V_300600_SM_900::Sweep<Selector<int>>(int*)", duration=1)],
            "none",
            "Same kernels, launched alike, so look at the data, the host or the machine",
        ),
        (
            [sweep(code_digest=None)],
            "none",
            "Same kernel names, launched alike; the trace did not see all their machine code",
        ),
        (
            [replace(built(is_debug=True), registers=80), COPY],
            "build",
            "The compare side is a debug build (-G), and the reference side is not",
        ),
        (
            [replace(built(architecture="sm_90a", compiler="13.1"), registers=64)],
            "build",
            "Another build: sm_90 → sm_90a, CUDA 13.0 → 13.1; Sweep: 56 → 64 registers",
        ),
        (
            [sweep(build=replace(BUILD, is_jit=True, architecture="sm_90a", ptx="compute_75"))],
            "build",
            "Another build: now compiled from PTX at run time, compute_90 → compute_75, "
            "with the same machine code",
        ),
        (
            [replace(INIT, build=replace(BUILD, compiler="12.4"))],
            "kernels",
            "Other kernels: Sweep → Init",
        ),
        ([SWEEP, INIT], "kernels", "Now launches Init"),
        ([], "kernels", "No longer launches Sweep"),
        ([sweep(count=3)], "launches", "Sweep: 1 → 3 launches"),
        ([SWEEP, sweep(grid=(2, 1, 1))], "launches", "Sweep: 1 → 2 launches"),
        (
            [sweep(grid=(8, 66, 1), block=(256, 1, 1), blocks_per_sm=4)],
            "launches",
            "Sweep: grid 528 → 8×66, block 384 → 256, so 3 → 4 blocks fit an SM",
        ),
        ([sweep(cluster=(2, 1, 1))], "launches", "Sweep: cluster 1 → 2"),
        ([SWEEP, COPY], "transfers", "Now copies pinned to device memory (1 MiB)"),
        (
            [sweep(registers=72, blocks_per_sm=2, code_digest="c")],
            "resources",
            "Sweep: 56 → 72 registers, so 3 → 2 blocks fit an SM",
        ),
        (
            [sweep(local_bytes=96, shared_bytes=2048)],
            "resources",
            "Sweep: 0 → 96 bytes of local memory (spills or arrays), "
            "1,024 → 2,048 bytes of shared memory",
        ),
        (
            [sweep(code_digest="c", code_bytes=8320)],
            "code",
            "Sweep: other machine code (8,192 → 8,320 bytes, 100% of the traced time)",
        ),
    ],
)
def test_the_line_for_each_difference(cmp, kind, text):
    explanation = explain(trace(SWEEP), trace(*cmp))
    assert (explanation.kind, explanation.text) == (kind, text)


@pytest.mark.parametrize(
    ("cmp", "text"),
    [
        (replace(COPY, count=2), "Copies pinned to device memory: 1 MiB → 2 × 1 MiB"),
        (
            replace(COPY, bytes=(1 << 20) + 1),
            "Copies pinned to device memory: 1 MiB → 1,048,577 bytes",
        ),
        (
            replace(COPY, source="pageable"),
            "Now copies pageable to device memory (1 MiB), "
            "and no longer copies pinned to device memory (1 MiB)",
        ),
        (COPY, "Same copies and memsets, and no kernel, so look at the host or the machine"),
    ],
)
def test_the_line_for_transfers(cmp, text):
    assert explain(trace(COPY), trace(cmp)).text == text


def test_order_and_streams_count_when_nothing_else_differs():
    assert "another order" in explain(trace(INIT, SWEEP), trace(SWEEP, INIT)).text
    assert "2 → 1 streams" in explain(trace(SWEEP, streams=2), trace(SWEEP, streams=1)).text


def test_another_gpu_is_named_before_the_launch_shapes_that_follow_from_it():
    text = explain(trace(SWEEP, gpu="A100"), trace(sweep(grid=(9, 1, 1)), gpu="H100")).text
    assert text == "Traced on another GPU: A100 → H100; Sweep: grid 528 → 9"


@pytest.mark.parametrize(
    ("init", "main", "difference", "text"),
    [
        (100, 1100, 200, "Sweep: 56 → 72 registers; it took 900 us, now 1.10 ms"),
        (300, 900, 200, "Init: grid 528 → 9; it took 100 us, now 300 us"),
        # The durations do not show the change, show the opposite, or are within their noise.
        (100, 900, 200, "Init: grid 528 → 9; Sweep: 56 → 72 registers"),
        (100, 1100, -200, "Init: grid 528 → 9; Sweep: 56 → 72 registers"),
        (100, 910, 10, "Init: grid 528 → 9; Sweep: 56 → 72 registers"),
    ],
)
def test_a_kernel_is_named_as_the_slow_one_only_if_durations_show_it(init, main, difference, text):
    cmp = trace(
        replace(INIT, grid=(9, 1, 1), duration=init / 1e6), sweep(registers=72, duration=main / 1e6)
    )
    assert explain(trace(INIT, SWEEP), cmp, difference / 1e6).text == text


def test_other_registers_are_told_though_the_slow_kernel_differs_only_in_its_code():
    cmp = trace(replace(INIT, registers=32), sweep(duration=1100e-6, code_digest="c"))
    assert explain(trace(INIT, SWEEP), cmp, 200e-6).text == (
        "Init: 56 → 32 registers; Sweep: other machine code (the same size, 92% of the traced "
        "time); it took 900 us, now 1.10 ms"
    )


def test_a_changed_kernel_is_not_blamed_for_the_time_of_an_unchanged_one():
    cmp = trace(replace(INIT, registers=32), sweep(duration=1100e-6))
    assert explain(trace(INIT, SWEEP), cmp, 200e-6).text == (
        "Init: 56 → 32 registers; Sweep is unchanged, but took 900 us, now 1.10 ms"
    )


KERNELS = st.lists(
    st.builds(
        sweep,
        name=st.sampled_from("ab"),
        count=st.integers(1, 2),
        registers=st.integers(1, 2),
        grid=st.sampled_from([(1, 1, 1), (2, 1, 1)]),
        code_digest=st.sampled_from("xy"),
    ),
    max_size=4,
)


@given(KERNELS, KERNELS)
def test_no_kernel_is_lost_and_only_equal_work_reads_the_same(ref, cmp):
    explanation = explain(trace(*ref), trace(*cmp), 1e-4)
    assert [pair.cmp for pair in explanation.kernels if pair.cmp] == cmp
    assert sorted(id(pair.ref) for pair in explanation.kernels if pair.ref) == sorted(map(id, ref))
    unnamed = [[replace(one, name="") for one in side] for side in (ref, cmp)]
    assert explanation.kind != "none" or unnamed[0] == unnamed[1]
    assert explain(trace(*ref), trace(*ref)).kind == "none"


def test_the_table_shows_both_sides_where_they_differ():
    cmp = trace(sweep(registers=72, code_digest="c"), COPY)
    headers, cells = kernel_table(explain(trace(INIT, SWEEP), cmp))
    assert [" | ".join(line).strip(" |") for line in (headers, *cells)] == [
        "Kernel | Count | Time | Grid | Block | Registers | Shared | Blocks/SM | Code",
        "Init (ref only) | 1 | 100 us | 528 | 384 | 56 | 1,024 | 3 | 8,192",
        "Sweep | 1 | 900 us | 528 | 384 | 56 → 72 | 1,024 | 3 | 8,192 (changed)",
        "copies pinned to device memory, 1 MiB (cmp only) | 1 | 30.0 us",
    ]
