#!/bin/bash
# Workers that take jobs until the queue is empty. Options on sbatch's command line override those below:
#
#     sbatch --array=1-50 --cpus-per-task=8 --mem=16G deploy/slurm/workers.sbatch
#
#SBATCH --job-name=scanlab
#SBATCH --array=1-4
#SBATCH --cpus-per-task=4
#SBATCH --mem=9G
#SBATCH --time=12:00:00
#SBATCH --output=scanlab-%A-%a.log
set -euo pipefail

# From a private file, as a cluster's other users can read command lines.
SCANLAB_DATABASE_URL=$(<"${SCANLAB_DATABASE_URL_FILE:-$HOME/.config/scanlab/database-url}")
export SCANLAB_DATABASE_URL

# Slurm need not enforce its allocation, so the worker is told of it. A tenth is left for parsing and caches.
allocated=${SLURM_MEM_PER_NODE:-$((SLURM_MEM_PER_CPU * SLURM_CPUS_PER_TASK))}
memory="$((allocated * 9 / 10))MiB"

# With exec, Slurm's SIGTERM at the time limit reaches the worker, which hands its job back.
exec "${SCANLAB:-scanlab}" worker --exit-when-idle --workers 1 \
    --threads "$SLURM_CPUS_PER_TASK" --memory "$memory" --max-job-memory "$memory"
