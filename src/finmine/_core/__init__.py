"""What every layer stands on: errors, kernels, the parallel map, progress and array types."""
