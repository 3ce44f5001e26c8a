"""The mock device: `torch.npu` exists and is available, while every tensor stays on the CPU."""

NAME = "Ascend910B-mock"
