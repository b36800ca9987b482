telemetry:
  enabled: false
nux:
  enabled: false
# A run already uses every core.
concurrency:
  runs:
    max_concurrent_runs: 1
# Capturing each step's output would start two more processes for it, and hide the progress bars.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
