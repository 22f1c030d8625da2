"""Sums the ranks with JAX, which is told nothing about the job."""

import os

import jax

jax.distributed.initialize()
rank = jax.process_index()
total = jax.pmap(lambda x: jax.lax.psum(x, "ranks"), axis_name="ranks")(jax.numpy.array([rank]))[0]
print(f"result rank={rank} local={os.environ['LOCAL_RANK']} size={jax.process_count()} sum={total}")
