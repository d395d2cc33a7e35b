"""NVBench's JSON and sidecars, read into the model. No other package knows the format."""

from robustcmp.nvbench.results import read_result
from robustcmp.nvbench.sidecars import is_sidecar_folder, lacks_samples, measure

__all__ = ["is_sidecar_folder", "lacks_samples", "measure", "read_result"]
