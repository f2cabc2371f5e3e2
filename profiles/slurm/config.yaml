executor: slurm
jobs: 100 # at most this many are queued or running
local-cores: 2
retries: 2
rerun-triggers: [mtime]
ignore-incomplete: true
nolock: true
keep-going: true
latency-wait: 60
scheduler: greedy
slurm-init-seconds-before-status-checks: 10 # between looks at the queue

default-resources:
  # slurm_account: my-account
  # slurm_partition: my-cpu-partition
  mem_mb: 4000 * attempt
  runtime: 60 * attempt # minutes

# With `device: cpu` this block is passed over, so no GPU is asked for.
set-resources:
  train: &gpu
    gpu: 1 # where the site wants --gres, write instead: gres: "gpu:1"
    # slurm_partition: my-gpu-partition
    mem_mb: 16000 * attempt
    runtime: 120 * attempt
  simulate: *gpu
  evolve: *gpu
