"""Small pieces of messages."""

import json
import re
from itertools import groupby, pairwise


def plural(count: int, noun: str) -> str:
    many = {"entity": "entities", "match": "matches"}.get(noun, f"{noun}s")
    return f"{count:,} {noun if count == 1 else many}"


def quoted(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if text.isprintable() else json.dumps(value)


def cut(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[:longest] + "..."


def words_of(name: str) -> list[str]:
    """In lower case, of a name such as SimTick, sim_tick or SIM-TICK."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


def span_of(first: int, last: int) -> str:
    return f"frame {first}" if first == last else f"frames {first} to {last}"


def first_after(checkpoint: str) -> str:
    return f", first after {checkpoint}" if checkpoint else ""


def runs_of(frames: list[int]) -> str:
    """Such as: frames 1 to 90, 400. Frames at even steps make one run."""
    step = min((after - before for before, after in pairwise(frames)), default=1)
    runs = [list(run) for _, run in groupby(enumerate(frames), lambda one: one[1] - one[0] * step)]
    texts = [f"{run[0][1]}" + f" to {run[-1][1]}" * (len(run) > 1) for run in runs]
    shown = texts if len(texts) <= 5 else [*texts[:3], "...", texts[-1]]
    return f"frame{'s' * (len(frames) > 1)} {', '.join(shown)}"
