"""Prints minilm-vectors.json: what PyTorch makes of some texts, without and with a made-up adapter."""
import base64
import json

import torch
from transformers import AutoModel, AutoTokenizer

NAME = "sentence-transformers/all-MiniLM-L6-v2"
TEXTS = [
    "Turn ON the Kitchen light",
    "set it to 21.5° at 7:30, or 40%",
    "don't open Zoe’s blinds",
    "Küche: Licht aus, Straße größer",
    "¿Está encendida la lámpara del baño?",
    "lights off 🙂👍 please ❤️",
    "把客厅的灯打开，空调26度",
    "",
    "the lamp by the unpronounceable sofa " * 20,
]
MATRICES = ["attention.self.query", "attention.self.key", "attention.self.value"]
MATRICES += ["attention.output.dense", "intermediate.dense", "output.dense"]
RANK, ALPHA = 4, 8

tokenizer, model = AutoTokenizer.from_pretrained(NAME), AutoModel.from_pretrained(NAME).requires_grad_(False)


def vector(text):
    """Signed bytes, which are exact enough for a cosine."""
    mean = model(**tokenizer(text, truncation=True, max_length=64, return_tensors="pt")).last_hidden_state[0].mean(0)
    return base64.b64encode((mean / mean.abs().max() * 127).round().to(torch.int8).numpy().tobytes()).decode()


def wave(seed, *shape):
    """As `wave` in encoder.test.ts."""
    return (torch.sin(seed * torch.arange(shape[0] * shape[1], dtype=torch.float64) ** 2) / 16).float().view(shape)


plain = [vector(text) for text in TEXTS]
for n, name in enumerate(f"encoder.layer.{layer}.{matrix}" for layer in range(6) for matrix in MATRICES):
    weight = model.get_submodule(name).weight
    weight += ALPHA / RANK * wave(2 * n + 2, len(weight), RANK) @ wave(2 * n + 1, RANK, weight.shape[1])
print(json.dumps([{"text": t, "plain": p, "adapted": vector(t)} for t, p in zip(TEXTS, plain)], indent=2, ensure_ascii=False))
