"""Sums the ranks with accelerate."""

import torch
from accelerate import Accelerator

job = Accelerator(cpu=True)
total = job.reduce(torch.tensor(job.process_index), "sum")
print(f"result rank={job.process_index} local={job.local_process_index} size={job.num_processes} sum={total}")
job.end_training()
