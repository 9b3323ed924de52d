"""The interpreter: MiniLM with a LoRA, and the head that src/llm/local/engine/head.ts mirrors."""

import os
from pathlib import Path

import gguf
import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import AutoModel

BASE = "sentence-transformers/all-MiniLM-L6-v2"
WIDTH, RANK, MATCH, HIDDEN = 384, 32, 48, 128
GGUF_NAMES = {
    "attention.self.query": "attn_q",
    "attention.self.key": "attn_k",
    "attention.self.value": "attn_v",
    "attention.output.dense": "attn_output",
    "intermediate.dense": "ffn_up",
    "output.dense": "ffn_down",
}


class Lora(nn.Module):
    def __init__(self, frozen: nn.Linear, rank: int):
        super().__init__()
        self.frozen = frozen
        self.a = nn.Parameter(torch.randn(rank, frozen.in_features) / (3 * frozen.in_features) ** 0.5)
        self.b = nn.Parameter(torch.zeros(frozen.out_features, rank))

    def forward(self, x: Tensor) -> Tensor:
        low = F.linear(x, self.a).flatten(0, -2)
        return torch.addmm(self.frozen(x).flatten(0, -2), low, self.b.T).unflatten(0, x.shape[:-1])


def adapt(layers: nn.ModuleList, paths, rank: int) -> None:
    for layer in layers:
        for path in paths:
            layer.set_submodule(path, Lora(layer.get_submodule(path), rank))


def load_encoder() -> nn.Module:
    return AutoModel.from_pretrained(BASE, add_pooling_layer=False, attention_probs_dropout_prob=0).requires_grad_(False)


def embed(encoder: nn.Module, tokens: Tensor) -> Tensor:
    """The rows have one length, so there is no padding to mask."""
    return F.normalize(encoder(tokens).last_hidden_state.mean(1), dim=-1)


class Head(nn.Module):
    def __init__(self, features: int, acts: int, verdicts: int):
        super().__init__()
        clues = 3 + features
        self.gist = nn.Linear(WIDTH, HIDDEN)
        self.query = nn.Linear(WIDTH, MATCH)
        self.key = nn.Linear(WIDTH, MATCH)
        self.own1 = nn.Linear(2 * MATCH + clues, HIDDEN)
        self.shared1 = nn.Linear(HIDDEN + clues, HIDDEN)
        self.own2 = nn.Linear(HIDDEN, HIDDEN)
        self.shared2 = nn.Linear(2 * HIDDEN, HIDDEN)
        self.each = nn.Linear(HIDDEN, acts)
        self.act = nn.Linear(HIDDEN, acts)
        self.summary = nn.Linear(2 * HIDDEN, HIDDEN)
        self.overall = nn.Linear(2 * HIDDEN, verdicts + 1)

    def forward(self, tuned: Tensor, base: Tensor, vectors: Tensor, features: Tensor, present: Tensor):
        def peak(rows: Tensor) -> Tensor:
            return (rows * present[..., None]).max(1).values.clamp(min=0)

        def widen(unit: Tensor) -> Tensor:
            return unit * WIDTH**0.5

        near = vectors @ base[..., None]
        clues = torch.cat([vectors @ tuned[..., None], near, near - peak(near)[:, None], features], -1)
        sentence = F.dropout(widen(tuned), 0.1, self.training)
        gist = self.gist(sentence).relu()
        key = F.dropout(self.key(widen(vectors)), 0.1, self.training)
        own = torch.cat([key, key * self.query(sentence)[:, None], clues], -1)
        first = (self.own1(own) + self.shared1(torch.cat([gist, peak(clues)], -1))[:, None]).relu()
        second = (self.own2(first) + self.shared2(torch.cat([gist, peak(first)], -1))[:, None]).relu()
        summary = self.summary(torch.cat([gist, peak(second)], -1)).relu()
        return self.overall(torch.cat([gist, summary], -1)), self.each(second) + self.act(gist)[:, None]


class Interpreter(nn.Module):
    def __init__(self, features: int, acts: int, verdicts: int):
        super().__init__()
        self.encoder = load_encoder()
        adapt(self.encoder.encoder.layer, GGUF_NAMES, RANK)
        self.head = Head(features, acts, verdicts)
        self.is_adapted = True

    def forward(self, tokens: Tensor, base: Tensor, *rest: Tensor):
        return self.head(embed(self.encoder, tokens) if self.is_adapted else base, base, *rest)

    def export(self, folder: Path) -> None:
        writer = gguf.GGUFWriter(folder / "adapter.part", "bert")
        writer.add_type("adapter")
        writer.add_string("adapter.type", "lora")
        # llama.cpp scales by alpha / rank.
        writer.add_float32("adapter.lora.alpha", RANK)
        for n, layer in enumerate(self.encoder.encoder.layer):
            for path, name in GGUF_NAMES.items():
                for half in "ab":
                    weights = layer.get_parameter(f"{path}.{half}").detach().half().numpy()
                    writer.add_tensor(f"blk.{n}.{name}.weight.lora_{half}", weights)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        save_file({name: weights.half() for name, weights in self.head.state_dict().items()}, folder / "head.part")
        (folder / "head.part").chmod(0o644)
        os.replace(folder / "adapter.part", folder / "adapter.gguf")
        os.replace(folder / "head.part", folder / "head.safetensors")
