# hwassets keeps a lab's copy of this file up to date. Remove this line from the copy to keep your own edits.

telemetry:
  enabled: false
nux:
  enabled: false

python_logs:
  python_log_level: INFO

run_coordinator:
  module: hwassets.defs.run_coordinator
  class: PromptRunCoordinator
  config:
    dequeue_interval_seconds: 5

# The host lock keeps measurements apart. This spares the running one the start-up of those that wait.
concurrency:
  pools:
    granularity: run
    default_limit: 1

# Fails a run whose process never started. defs/instance/run_claims.py does the same for one that died.
run_monitoring:
  enabled: true
  start_timeout_seconds: 180
  poll_interval_seconds: 60

# Assets write to the run's log. Capturing stdout as well would start two more processes for each run.
compute_logs:
  module: dagster.core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager

# A tick of the inbox sensor waits for a change, and must not hold up the others.
sensors:
  use_threads: true
  num_workers: 4

retention:
  sensor:
    purge_after_days:
      skipped: 1
