"""Which device meets which, and whether the two are one model."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from robustcmp.errors import RobustcmpError
from robustcmp.model.measurements import Device

# Unlike memory size or the PTX version, these never differ between two cards of one model.
MODEL_PROPERTIES = ("sm_version", "number_of_sms", "global_memory_bus_width", "l2_cache_size")
_GENERIC_WORDS = {"nvidia", "graphics", "device"}  # drivers add or drop these


@dataclass(frozen=True, slots=True)
class DevicePlan:
    ref: tuple[int, ...] | None = None  # None is every device that the benchmark used
    cmp: tuple[int, ...] | None = None
    ignore_models: bool = False

    def __post_init__(self) -> None:
        if self.ref is not None and self.cmp is not None and len(self.ref) != len(self.cmp):
            raise RobustcmpError("the reference and compare device lists differ in length")

    @property
    def is_explicit(self) -> bool:
        return self.ref is not None or self.cmp is not None

    def pair(self, ref_used: Sequence[int], cmp_used: Sequence[int]) -> list[tuple[int, int]]:
        """By position; but where one side used only some of the other's devices, by id."""
        ref = ref_used if self.ref is None else self.ref
        cmp = cmp_used if self.cmp is None else self.cmp
        shared = set(ref) & set(cmp)
        if not self.is_explicit and len(shared) == min(len(ref), len(cmp)):
            return [(device, device) for device in cmp if device in shared]
        if self.is_explicit and ref_used and cmp_used and len(ref) != len(cmp):
            raise RobustcmpError(
                f"the device lists differ in length: reference {list(ref)}, compare {list(cmp)}; "
                "give a list for each side"
            )
        return list(zip(ref, cmp, strict=False))


def same_model(one: Device, other: Device) -> bool:
    words, other_words = (
        set(re.findall(r"[^\W_]+", device.name.lower())) - _GENERIC_WORDS for device in (one, other)
    )
    hardware = ((one.number(name), other.number(name)) for name in MODEL_PROPERTIES)
    return (words <= other_words or other_words <= words) and all(
        a == b for a, b in hardware if a and b
    )


def differences(one: Device, other: Device) -> str:
    """The properties in which two devices differ, for a message; empty if there are none."""
    shared = sorted(one.properties.keys() & other.properties.keys())
    values = [(name, one.properties[name], other.properties[name]) for name in shared]
    return ", ".join(
        f"{name} {first} against {second}"
        for name, first, second in [("name", one.name, other.name), *values]
        if first != second
    )
