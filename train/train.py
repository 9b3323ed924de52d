"""Trains the interpreter for some minutes, exports it, and grades it on the held-out examples."""

import argparse
import os
import random
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch
from examples import DATA, Answer, Examples, decide, report, write_errors
from model import BASE, WIDTH, Interpreter, embed, load_encoder
from torch import Tensor
from torch.nn import functional as F
from transformers import AutoTokenizer

BATCH = 32
ADAPTER_RATE, HEAD_RATE, WARMUP = 1.4e-3, 2e-3, 0.02
WORD_DROPOUT, SMOOTHING = 0.03, 0.02
HEAD_START = 0.03
EXPORT_EVERY_S = 180
CHECKPOINT = DATA / "checkpoint.pt"
tokenizer = AutoTokenizer.from_pretrained(BASE)


def by_length(tokens: list[list[int]], size: int) -> list[list[int]]:
    """Shuffled batches of indexes, each of one length."""
    buckets = defaultdict(list)
    for n in random.sample(range(len(tokens)), len(tokens)):
        buckets[len(tokens[n])].append(n)
    batches = [bucket[at : at + size] for bucket in buckets.values() for at in range(0, len(bucket), size)]
    return random.sample(batches, len(batches))


@torch.no_grad()
def frozen_vectors(texts: list[str]) -> Tensor:
    """Without the adapter, and so kept from run to run."""
    path = DATA / "vectors.pt"
    known, vectors = torch.load(path) if path.exists() else ([], torch.empty(0, WIDTH))
    if new := sorted(set(texts) - set(known)):
        encoder, tokens, added = load_encoder(), tokenizer(new).input_ids, torch.empty(len(new), WIDTH)
        batches = by_length(tokens, 64)
        with ThreadPoolExecutor(os.cpu_count(), initializer=torch.set_num_threads, initargs=[1]) as pool:
            embedded = pool.map(lambda batch: embed(encoder, torch.tensor([tokens[n] for n in batch])), batches)
            for batch, rows in zip(batches, embedded):
                added[batch] = rows
        known, vectors = known + new, torch.cat([vectors, added])
        torch.save((known, vectors), path)
    index = {text: n for n, text in enumerate(known)}
    return vectors[[index[text] for text in texts]]


class Batches(Examples):
    def __init__(self, name: str, count: int | None = None):
        super().__init__(name, count)
        texts = [row["text"] for row in self.rows]
        self.tokens = tokenizer(texts).input_ids
        self.base, self.vectors = frozen_vectors(texts + self.labels).split([len(texts), len(self.labels)])

    def run(self, model: Interpreter, batch: list[int]) -> tuple[Tensor, Tensor]:
        """One row of logits for the verdicts and then every (candidate, act), and the logit for `many`."""
        rows = [self.rows[n] for n in batch]
        width = max(1, *(len(row["labels"]) for row in rows))
        labels, features, acts = (
            torch.tensor([row[key] + [0] * (width - len(row[key])) for row in rows])
            for key in ("labels", "features", "acts")
        )
        tokens = torch.tensor([self.tokens[n] for n in batch])
        if model.training:
            inner = tokens[:, 1:-1]
            inner[torch.rand(inner.shape) < WORD_DROPOUT] = tokenizer.mask_token_id
        overall, each = model(tokens, self.base[batch], self.vectors[labels], self.features[features], acts > 0)
        is_barred = (acts[..., None] >> torch.arange(len(self.acts))) & 1 == 0
        return torch.cat([overall[:, :-1], each.masked_fill(is_barred, -torch.inf).flatten(1)], 1), overall[:, -1]

    def loss(self, model: Interpreter, batch: list[int]) -> Tensor:
        logits, many = self.run(model, batch)
        rows, goal = [self.rows[n] for n in batch], torch.zeros_like(logits)
        for at, row in enumerate(rows):
            first = (self.verdicts + self.acts).index(row["answer"])
            places = [first + n * len(self.acts) for n in row["targets"]] or [first]
            goal[at, places] = 1 / len(places)
        is_allowed = logits.isfinite()
        goal = (1 - SMOOTHING) * goal + SMOOTHING * is_allowed / is_allowed.sum(1, keepdim=True)
        choice = F.kl_div(logits.log_softmax(1).masked_fill(~is_allowed, 0), goal, reduction="sum")
        is_many = torch.tensor([float(row["isMany"]) for row in rows])
        has_say = torch.tensor([float(len(row["targets"]) > 0) for row in rows])
        # Not a mean, so that a rare length's short batch counts for no more than its examples.
        return (choice + 0.5 * F.binary_cross_entropy_with_logits(many, is_many, has_say, reduction="sum")) / BATCH

    @torch.no_grad()
    def answers(self, model: Interpreter) -> list[Answer]:
        model.eval()
        found = {}
        for batch in by_length(self.tokens, 64):
            for n, logits, many in zip(batch, *self.run(model, batch)):
                verdicts, pairs = logits.softmax(0).tensor_split([len(self.verdicts)])
                found[n] = decide(self, verdicts, pairs.view(-1, len(self.acts)), bool(many > 0))
        return [found[n] for n in range(len(self.rows))]


def save(model: Interpreter, folder: Path) -> None:
    torch.save({name: weights for name, weights in model.named_parameters() if weights.requires_grad}, CHECKPOINT)
    model.export(folder)


def descend(model: Interpreter, examples: Batches, minutes: float, rate: float, folder: Path | None) -> None:
    """One worker's share. The one that is given a folder also exports."""
    adapter = [weights for weights in model.encoder.parameters() if weights.requires_grad]
    groups = [{"params": adapter, "peak": ADAPTER_RATE}, {"params": model.head.parameters(), "peak": HEAD_RATE}]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.05, fused=True)
    torch.manual_seed(random.getrandbits(32))
    started = saved = time.monotonic()
    batches, losses, seen = [], [], 0
    while (progress := (time.monotonic() - started) / 60 / minutes) < 1:
        for group in optimizer.param_groups:
            group["lr"] = rate * group["peak"] * min(progress / WARMUP, 1, (1 - progress) / 0.7)
        batches = batches or by_length(examples.tokens, BATCH)
        batch = batches.pop()
        loss = examples.loss(model, batch)
        loss.backward()
        torch.nn.utils.clip_grad_norm_([*adapter, *model.head.parameters()], 2)
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
        seen += len(batch)
        if folder and time.monotonic() - saved > EXPORT_EVERY_S:
            print(f"{progress:.0%}: {seen} examples in this worker, loss {sum(losses) / len(losses):.3f}", flush=True)
            save(model, folder)
            saved, losses = time.monotonic(), []
    print(f"A worker saw {seen} examples.", flush=True)


def train(model: Interpreter, examples: Batches, minutes: float, rate: float, workers: int, folder: Path) -> None:
    """Workers update shared weights without waiting for each other, which threads do, and badly on a busy machine."""
    model.train().share_memory()
    fork = torch.multiprocessing.get_context("fork")
    shares = [(model, examples, minutes, rate / workers**0.5, None if n else folder) for n in range(workers)]
    processes = [fork.Process(target=descend, args=share, daemon=True) for share in shares]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
        if process.exitcode:
            raise SystemExit("A worker failed.")
    save(model, folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=25, help="0 only grades")
    parser.add_argument("--resume", action="store_true", help="start from the last checkpoint")
    parser.add_argument("--rate", type=float, default=1, help="scales the learning rates")
    parser.add_argument("--workers", type=int, default=2, help="one for each core")
    parser.add_argument("--grade", type=int, help="how many held-out examples, if not all")
    parser.add_argument("--out", type=Path, default=Path(__file__).parent.parent / "models/interpreter")
    options = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)

    examples = Batches("train") if options.minutes else Batches("held-out", options.grade)
    model = Interpreter(examples.features.shape[1], len(examples.acts), len(examples.verdicts))
    if options.resume:
        model.load_state_dict(torch.load(CHECKPOINT), strict=False)
    if options.minutes:
        if not options.resume:
            # The head first learns its features from the stored vectors, which is twenty times as fast.
            model.is_adapted = False
            train(model, examples, options.minutes * HEAD_START, options.rate, options.workers, options.out)
            model.is_adapted = True
        train(model, examples, options.minutes, options.rate, options.workers, options.out)
        examples = Batches("held-out", options.grade)
    answers = examples.answers(model)
    report(examples, answers)
    write_errors(examples, answers, DATA / "errors.tsv")


if __name__ == "__main__":
    main()
