"""Reinforcement learning from a batch of transitions, with a kernel in place of a model."""

from gramian.rl._q_iteration import KernelQIteration

__all__ = ["KernelQIteration"]
