"""Which device meets which, and whether the two are one model."""

from collections.abc import Sequence
from dataclasses import dataclass

from robustcmp.errors import RobustcmpError
from robustcmp.model.measurements import Device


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


def differences(one: Device, other: Device) -> str:
    """The properties in which two devices differ, for a message; empty if there are none."""
    shared = sorted(one.properties.keys() & other.properties.keys())
    values = [(name, one.properties[name], other.properties[name]) for name in shared]
    return ", ".join(
        f"{name} {first} against {second}"
        for name, first, second in [("name", one.name, other.name), *values]
        if first != second
    )
