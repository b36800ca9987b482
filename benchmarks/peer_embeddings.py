"""Runs in TIAToolbox's environment, for its torchvision: tile features as CLAM takes them, and the seconds they
took.
"""

import sys
import time

import numpy as np
import openslide
import torch
from safetensors.torch import load_file
from torchvision import models, transforms

slide_file, weights, out = sys.argv[1:]
prepare = transforms.Compose(
    [transforms.ToTensor(), transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))]
)


class Tiles(torch.utils.data.Dataset):
    slide = openslide.OpenSlide(slide_file)
    columns, rows = (n // 512 for n in slide.dimensions)

    def __len__(self):
        return self.rows * self.columns

    def __getitem__(self, at):
        return prepare(
            self.slide.read_region((at % self.columns * 512, at // self.columns * 512), 0, (512, 512)).convert("RGB")
        )


resnet = models.resnet18().eval()
resnet.load_state_dict(load_file(weights))
stages = torch.nn.Sequential(*list(resnet.children())[:7], torch.nn.AdaptiveAvgPool2d(1), torch.nn.Flatten())
start = time.perf_counter()
with torch.inference_mode():
    np.save(out, torch.cat([stages(batch) for batch in torch.utils.data.DataLoader(Tiles(), 8, num_workers=1)]).numpy())
print(time.perf_counter() - start)
