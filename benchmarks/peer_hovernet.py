"""Runs in TIAToolbox's environment: its HoVer-Net with random weights, saved with an input, the outputs and its
speed.
"""

import sys
import time

import torch
from tiatoolbox.models.architecture.hovernet import HoVerNet

torch.manual_seed(0)
for mode, side in (("fast", 256), ("original", 270)):
    network, pixels = HoVerNet(num_types=6, mode=mode), torch.randint(256, (2, side, side, 3), dtype=torch.uint8)
    for layer in network.modules():
        layer.momentum = 1.0
    with torch.no_grad():
        network.train()(pixels[:1].permute(0, 3, 1, 2).float())  # fits batch norm, so that the outputs vary
        outputs = dict(network.eval()(pixels[:1].permute(0, 3, 1, 2).float()))
    start = time.perf_counter()
    HoVerNet.infer_batch(network, pixels, device="cpu")
    seconds = (time.perf_counter() - start) / len(pixels)
    torch.save(network.state_dict(), f"{sys.argv[1]}/{mode}-pannuke.pth")
    torch.save({"pixels": pixels, "outputs": outputs, "seconds": seconds}, f"{sys.argv[1]}/{mode}.pt")
