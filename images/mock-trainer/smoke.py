import datasets
import torch
import verl

assert (torch.ones(2) @ torch.ones(2)).item() == 2
assert datasets.Dataset.from_dict({"a": [1]})[0] == {"a": 1}
print("verl", verl.__version__)
