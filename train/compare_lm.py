"""The rival method: a small chat model with a LoRA reads the first candidates and the sentence, and writes three tokens."""

import argparse
import random
import time

import torch
from examples import DATA, Answer, Examples, decide, report, write_errors
from model import adapt
from torch import Tensor
from torch.nn import functional as F
from transformers import AutoModelForCausalLM, AutoTokenizer

BASE = "HuggingFaceTB/SmolLM2-135M-Instruct"
RANK, RATE, WARMUP, BATCH = 16, 1.5e-3, 0.03, 8
LETTERS = "ABCDEFGH"


class Rival:
    """It writes the act or verdict, "one" or "all", and a candidate's letter."""

    def __init__(self, answers: list[str]):
        self.tokenizer = AutoTokenizer.from_pretrained(BASE)
        self.model = AutoModelForCausalLM.from_pretrained(BASE, dtype=torch.float32).requires_grad_(False)
        adapt(self.model.model.layers, [f"self_attn.{each}_proj" for each in "qkvo"], RANK)
        self.answers = answers
        self.choices = [[self.tokenizer(f" {word}").input_ids[0] for word in words] for words in (answers, ["one", "all"], LETTERS)]
        assert all(len(set(ids)) == len(ids) for ids in self.choices), "two choices start with the same token"

    def prompt(self, examples: Examples, row: dict) -> list[int]:
        devices = zip(LETTERS, row["labels"], row["notes"])
        lines = [f" {letter} {examples.labels[label]} {note}".rstrip() for letter, label, note in devices]
        return self.tokenizer("\n".join([*lines, f"Request: {row['text']}", "Action:"])).input_ids

    def logits(self, hidden: Tensor, step: int) -> Tensor:
        """Of the allowed tokens alone, as under a grammar."""
        return self.model.lm_head.weight[self.choices[step]] @ hidden

    def loss(self, examples: Examples, row: dict) -> Tensor:
        answer, many = self.answers.index(row["answer"]), int(row["isMany"])
        tokens = [*self.prompt(examples, row), self.choices[0][answer], self.choices[1][many]]
        hidden = self.model.model(torch.tensor([tokens]), use_cache=False).last_hidden_state[0, -3:]
        goals = [[answer], [many], listed(row)] if listed(row) else [[answer]]
        return -sum(F.log_softmax(self.logits(hidden[step], step), 0)[goal].mean() for step, goal in enumerate(goals))

    @torch.no_grad()
    def answer(self, examples: Examples, row: dict) -> Answer:
        cache, first = None, len(examples.verdicts)

        def step(n: int, tokens: list[int], allowed: list[bool]) -> Tensor:
            nonlocal cache
            output = self.model.model(torch.tensor([tokens]), past_key_values=cache, use_cache=True)
            cache = output.past_key_values
            return self.logits(output.last_hidden_state[0, -1], n).masked_fill(~torch.tensor(allowed), -torch.inf).softmax(0)

        masks = (row["acts"] + [0] * len(LETTERS))[: len(LETTERS)]
        takers = [[bool(mask >> act & 1) for mask in masks] for act in range(len(examples.acts))]
        answers = step(0, self.prompt(examples, row), [True] * first + [any(each) for each in takers])
        best, many, pairs = int(answers.argmax()), 0, torch.zeros(len(LETTERS), len(examples.acts))
        if best >= first:
            many = int(step(1, [self.choices[0][best]], [True, True]).argmax())
            pairs[:, best - first] = answers[best] * step(2, [self.choices[1][many]], takers[best - first])
        return decide(examples, answers[:first], pairs, bool(many))


def listed(row: dict) -> list[int]:
    return [n for n in row["targets"] if n < len(LETTERS)]


def train(rival: Rival, examples: Examples, minutes: float) -> None:
    adapter = [weights for weights in rival.model.parameters() if weights.requires_grad]
    optimizer = torch.optim.AdamW(adapter, betas=(0.9, 0.98), fused=True)
    started, seen = time.monotonic(), 0
    while (progress := (time.monotonic() - started) / 60 / minutes) < 1:
        optimizer.param_groups[0]["lr"] = RATE * min(progress / WARMUP, 1, (1 - progress) / 0.7)
        for row in random.sample(examples.rows, BATCH):
            (rival.loss(examples, row) / BATCH).backward()
        torch.nn.utils.clip_grad_norm_(adapter, 2)
        optimizer.step()
        optimizer.zero_grad()
        seen += BATCH
    print(f"Trained on {seen} examples.", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=25)
    parser.add_argument("--threads", type=int, default=1, help="no more than there are idle cores")
    parser.add_argument("--grade", type=int, default=500, help="how many held-out examples")
    options = parser.parse_args()
    torch.set_num_threads(options.threads)

    held_out = Examples("held-out", options.grade)
    rival = Rival(held_out.verdicts + held_out.acts)
    train(rival, Examples("train"), options.minutes)
    started = time.monotonic()
    answers = [rival.answer(held_out, row) for row in held_out.rows]
    print(f"{(time.monotonic() - started) / len(answers):.2f} s for each answer.")
    unlisted = sum(bool(row["targets"]) and not listed(row) for row in held_out.rows)
    print(f"In {unlisted} examples the device was not among the first {len(LETTERS)}.")
    # It is not marked down for the part of a group or a tie that it was never shown.
    for row in held_out.rows:
        row["targets"] = listed(row) or row["targets"]
    report(held_out, answers)
    write_errors(held_out, answers, DATA / "errors-lm.tsv")


if __name__ == "__main__":
    main()
