"""NVBench's JSON and sidecars, read into the model. No other package knows the format."""

from robustcmp.nvbench.results import read_result
from robustcmp.nvbench.sidecars import is_sidecar_folder, measure

__all__ = ["is_sidecar_folder", "measure", "read_result"]
