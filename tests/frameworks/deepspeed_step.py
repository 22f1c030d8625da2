"""Takes one training step with DeepSpeed's engine, and sums the ranks."""

import deepspeed
import torch
from deepspeed import comm

# On CPUs it would first compile an optional shared-memory extension, for a minute.
deepspeed.ops.__compatible_ops__.clear()

model = torch.nn.Linear(1, 1)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
engine, *_ = deepspeed.initialize(model=model, optimizer=optimizer, config={"train_micro_batch_size_per_gpu": 1})
engine.backward(engine(torch.ones(1, 1)).sum())
engine.step()
total = torch.tensor(comm.get_rank())
comm.all_reduce(total)
print(f"result rank={comm.get_rank()} local={comm.get_local_rank()} size={comm.get_world_size()} sum={total}")
comm.destroy_process_group()
