"""Reads what generate.ts wrote, and grades answers to it."""

import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

DATA = Path(__file__).parent / "data"
THRESHOLDS = [0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98]
# A device with this share of the best one's probability is tied with it.
TIE = 0.25


class Examples:
    """`Example` and `Table` in generate.ts describe the file."""

    def __init__(self, name: str, count: int | None = None):
        self.path = DATA / f"{name}.jsonl"
        with self.path.open() as file:
            *rows, table = map(json.loads, file)
        self.rows = rows[:count]
        self.acts, self.verdicts, self.labels = table["acts"], table["verdicts"], table["labels"]
        self.features = torch.tensor(table["features"], dtype=torch.float32)


@dataclass
class Answer:
    choice: str
    devices: list[int]
    is_many: bool
    confidence: float


def decide(examples: Examples, verdicts: Tensor, pairs: Tensor, is_many: bool) -> Answer:
    """From probabilities. An act's confidence is its mass over the devices that are tied for it."""
    tied = pairs * (pairs >= TIE * pairs.amax(0))
    masses = torch.cat([verdicts, tied.sum(0)])
    best = int(masses.argmax())
    devices = tied[:, best - len(verdicts)].nonzero().flatten().tolist() if best >= len(verdicts) else []
    return Answer((examples.verdicts + examples.acts)[best], devices, is_many, float(masses[best]))


def outcome(row: dict, answer: Answer) -> str:
    """What would come of the answer, were it trusted."""
    is_same = answer.choice == row["answer"]
    if not answer.devices:
        return "right" if is_same else "declined"
    chosen, meant = set(answer.devices), set(row["targets"])
    if len(chosen) > 1 and not answer.is_many and answer.choice != "read":
        return "right" if is_same and len(meant) > 1 and not row["isMany"] and chosen & meant else "asked"
    if is_same and chosen == meant and (len(meant) == 1 or row["isMany"] or answer.choice == "read"):
        return "right"
    if answer.choice == "read":
        return "misread"
    if not is_same:
        return "wrong act" if meant and row["answer"] != "read" else "wrong, unasked"
    if chosen <= meant:
        return "part of group" if row["isMany"] else "wrong, guessed"
    return "wrong device"


def report(examples: Examples, answers: list[Answer]) -> None:
    def is_risky(row: dict, choice: str, devices: list[int]) -> bool:
        return any(row["risky"][n] >> examples.acts.index(choice) & 1 for n in devices)

    graded = [(row, answer, outcome(row, answer)) for row, answer in zip(examples.rows, answers)]
    orders = [each for each in graded if each[0]["targets"] and each[0]["answer"] != "read"]
    risky = [each for each in orders if is_risky(each[0], each[0]["answer"], each[0]["targets"])]
    print(f"{len(graded)} examples, {len(orders)} orders, {len(risky)} risky:", dict(Counter(o for *_, o in graded)))
    print("threshold | trusted | right | acted | wrong actions | orders right | risky right | wrong risky actions")
    for threshold in THRESHOLDS:

        def share(among: list, test) -> str:
            return f"{sum(a.confidence >= threshold and bool(test(r, a, o)) for r, a, o in among) / max(1, len(among)):.2%}"

        columns = [
            share(graded, lambda r, a, o: True),
            share(graded, lambda r, a, o: o == "right"),
            share(graded, lambda r, a, o: a.choice != "read" and a.devices and (a.is_many or len(a.devices) == 1)),
            share(graded, lambda r, a, o: o.startswith("wrong")),
            share(orders, lambda r, a, o: o == "right"),
            share(risky, lambda r, a, o: o == "right"),
            share(graded, lambda r, a, o: o.startswith("wrong") and is_risky(r, a.choice, a.devices)),
        ]
        print(threshold, *columns, sep=" | ", flush=True)


def write_errors(examples: Examples, answers: list[Answer], path: Path) -> None:
    def named(row: dict, devices: list[int]) -> list[str]:
        return [examples.labels[row["labels"][n]] for n in devices[:3]]

    with path.open("w") as file:
        for row, answer in sorted(zip(examples.rows, answers), key=lambda pair: -pair[1].confidence):
            if (result := outcome(row, answer)) != "right":
                wanted = f"{row['answer']} {named(row, row['targets'])}{'*' * row['isMany']}"
                given = f"{answer.choice} {named(row, answer.devices)}{'*' * answer.is_many}"
                print(f"{answer.confidence:.2f}", result, row["form"], row["text"], wanted, given, sep="\t", file=file)
