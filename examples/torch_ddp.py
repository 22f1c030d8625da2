"""Fits a line with DistributedDataParallel: over NCCL on GPUs, else over Gloo. It is an ordinary torchrun script.

rlaunch --torch --hostfile hosts torch_ddp.py
"""

import os

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel


def main() -> None:
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
        dist.init_process_group("nccl", device_id=device)
    else:
        device = torch.device("cpu")
        dist.init_process_group("gloo")
    rank = dist.get_rank()

    # Each rank's data has its rank as the slope, so only shared gradients lead to the mean of the ranks.
    x = torch.linspace(-1, 1, 64, device=device).unsqueeze(1)
    y = rank * x
    line = torch.nn.Linear(1, 1, bias=False, device=device)
    model = DistributedDataParallel(line)
    optimizer = torch.optim.SGD(model.parameters(), lr=1.0)
    for _ in range(20):
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(model(x), y).backward()
        optimizer.step()

    if rank == 0:
        print(f"backend={dist.get_backend()} size={dist.get_world_size()} slope={line.weight.item():.2f}")
    dist.barrier()
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
