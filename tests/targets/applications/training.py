"""Trains a small network, with new DataLoader workers in each epoch. Usage: training.py EPOCHS"""

import json
import os
import sys

import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset


def work(index):
    image = torch.rand(3, 48, 48, generator=torch.Generator().manual_seed(index))
    for _ in range(4):
        image = nn.functional.avg_pool2d(image.flip(2), 3, stride=1)
    return (image - image.mean()) / image.std()


class Images(Dataset):
    def __len__(self):
        return 512

    def __getitem__(self, index):
        return work(index), index % 10, os.getpid()


torch.manual_seed(0)
model = nn.Sequential(nn.Conv2d(3, 8, 5, 2), nn.ReLU(), nn.Flatten(), nn.Linear(8 * 18 * 18, 10))
optimizer = torch.optim.Adam(model.parameters())
losses, workers = [], set()
for _ in range(int(sys.argv[1])):
    for images, labels, pids in DataLoader(Images(), batch_size=32, shuffle=True, num_workers=2):
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
        workers.update(pids.tolist())
print(json.dumps({"result": losses, "workers": sorted(workers)}))
