executor: slurm
jobs: 32
local-cores: 2
retries: 2
rerun-triggers: [mtime]
ignore-incomplete: true
nolock: true
keep-going: true
latency-wait: 60

# sacct hangs silently on clusters without accounting. squeue works on all.
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 10

default-resources:
  # slurm_account: my-account
  # slurm_partition: my-cpu-partition
  mem_mb: 8000 * attempt
  runtime: 60 * attempt # minutes

set-resources:
  train: &gpu
    gpu: 1 # where the site wants --gres, write instead: gres: "gpu:1"
    # slurm_partition: my-gpu-partition
    mem_mb: 16000 * attempt
    runtime: 120 * attempt
  simulate: *gpu
  evolve: *gpu
