"""Trains with Lightning's Trainer on 2 nodes of 2 CPU devices."""

import lightning
import torch


class Line(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.line = torch.nn.Linear(1, 1)

    def training_step(self, batch):
        return self.line(batch).square().mean()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)


trainer = lightning.Trainer(accelerator="cpu", strategy="ddp", devices=2, num_nodes=2, max_steps=2, barebones=True)
trainer.fit(Line(), torch.utils.data.DataLoader(torch.ones(16, 1)))
total = trainer.strategy.reduce(torch.tensor(trainer.global_rank), reduce_op="sum")
print(f"result rank={trainer.global_rank} local={trainer.local_rank} size={trainer.world_size} sum={total}")
trainer.strategy.barrier()
torch.distributed.destroy_process_group()
