"""Writes a tiny random head and PyTorch's scores with it, to which test/train/head.test.ts holds head.ts."""

import json
from pathlib import Path

import model
import torch
from safetensors.torch import save_file
from torch.nn import functional as F

FOLDER = Path(__file__).parent.parent / "test/train"
FEATURES = 3

torch.manual_seed(1)
model.WIDTH, model.MATCH, model.HIDDEN = 4, 2, 8
head = model.Head(FEATURES, acts=2, verdicts=3).eval().half()
save_file(head.state_dict(), FOLDER / "head.safetensors")
cases = []
for count in (0, 3):
    tuned, base, *vectors = F.normalize(torch.randn(count + 3, model.WIDTH), dim=-1)
    # The last candidate is padding, which must change nothing.
    features, present = torch.rand(count + 1, FEATURES).round(), torch.arange(count + 1) < count
    overall, each = head.float()(*(part[None] for part in (tuned, base, torch.stack(vectors), features, present)))
    candidates = [{"vector": vectors[n].tolist(), "features": features[n].tolist()} for n in range(count)]
    scores = {"overall": overall[0].tolist(), "each": each[0, :count].tolist()}
    cases.append({"tuned": tuned.tolist(), "base": base.tolist(), "candidates": candidates, "scores": scores})
(FOLDER / "head.json").write_text(json.dumps(cases))
