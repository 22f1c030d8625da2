#!/bin/sh
# Runs a program with one rank on each of 8 GPUs:
#
#   sbatch examples/job.sbatch ./app input.dat
#
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --cpus-per-task=2
#SBATCH --gpus-per-task=1
#SBATCH --time=10

# Slurm ends a job once its script has gone, and a shell dies of scancel's signal at once.
# With exec, rlaunch stays to collect what the ranks write while they shut down.
exec rlaunch --report-bindings "$@"
