"""How often `timeline` leads with a right diagnosis, with none, or with a wrong one.

    python -m benchmarks.causes --seeds 50
    python -m benchmarks.causes --battle siege --medium dumps --fault "resync-*" --list
    python -m benchmarks.causes --battle siege --fault spawns-late --first-seed 7 --write FOLDER

`synthetic.yardstick` plants the faults and says what is right. Recordings need g++.
"""

import argparse
import fnmatch
import os
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import mbsnap
from synthetic.yardstick import recorder
from synthetic.yardstick.cases import BATTLES, case
from synthetic.yardstick.media import write_match
from synthetic.yardstick.truths import DUMPS, MEDIA


class Trial(NamedTuple):
    battle: str
    fault: str
    seed: int
    media: list


class Outcome(NamedTuple):
    battle: str
    medium: str
    fault: str
    seed: int
    lead: str | None
    found_tick: int | None
    first_bad_tick: int

    @property
    def truth(self):
        return BATTLES[self.battle].faults[self.fault].truth

    @property
    def is_a_coincidence(self):
        """Return whether the fault was made to strike just after a harmless resync or join."""
        return self.fault.endswith(("+recent-resync", "+recent-join"))

    @property
    def verdict(self):
        if self.lead is None:
            return "silent"
        return "right" if self.lead in self.truth.right_leads(self.medium) else "wrong"


def outcomes_of(trial):
    """Play one match, and return what `timeline` makes of it in each medium."""
    match, outcomes = case(trial.battle, trial.fault, trial.seed), []
    for medium in trial.media:
        with tempfile.TemporaryDirectory() as scratch:
            config = write_match(match, medium, Path(scratch))
            try:
                summary = mbsnap.timeline(scratch, config=config).summary
            except Exception as error:
                error.add_note(f"in {trial.battle} {medium} {trial.fault}, seed {trial.seed}")
                raise
        lead = summary["diagnosis"][0]["id"] if summary["diagnosis"] else None
        ticks = summary["first_divergent_frame"], match.first_bad_tick
        outcomes.append(Outcome(trial.battle, medium, trial.fault, trial.seed, lead, *ticks))
    return outcomes


def grouped(outcomes, key):
    groups = defaultdict(list)
    for outcome in outcomes:
        groups[key(outcome)].append(outcome)
    return groups


def print_faults(battle, medium, outcomes):
    print(f"\n## {battle}, {medium}\n")
    print("| Planted | Should lead | Right | Silent | Wrong | Wrong leads |")
    print("|---|---|--:|--:|--:|---|")
    for fault, cases in grouped(outcomes, lambda outcome: outcome.fault).items():
        verdicts = Counter(outcome.verdict for outcome in cases)
        wrong = Counter(outcome.lead for outcome in cases if outcome.verdict == "wrong")
        wrong_leads = ", ".join(f"{lead} {count}" for lead, count in wrong.most_common())
        print(
            f"| {fault} | {cases[0].truth.expected.get(medium, '')} | {verdicts['right']} "
            f"| {verdicts['silent']} | {verdicts['wrong']} | {wrong_leads} |"
        )


def share(outcomes, verdict):
    count = sum(outcome.verdict == verdict for outcome in outcomes)
    return f"{count} of {len(outcomes)} ({count / len(outcomes):.1%})" if outcomes else "none"


def print_totals(tables):
    print("\n## Totals\n")
    print("| Battle | Medium | Right among diagnosed causes | Wrong | Wrong in coincidences |")
    print("|---|---|--:|--:|--:|")
    everything = [outcome for outcomes in tables.values() for outcome in outcomes]
    for (battle, medium), outcomes in (tables | {("all", "all"): everything}).items():
        by_chance = grouped(outcomes, lambda outcome: outcome.is_a_coincidence)
        plain, coincidences = by_chance[False], by_chance[True]
        diagnosed = [outcome for outcome in plain if outcome.medium in outcome.truth.expected]
        shares = share(diagnosed, "right"), share(plain, "wrong"), share(coincidences, "wrong")
        print(f"| {battle} | {medium} | {' | '.join(shares)} |")
    misplaced = sum(outcome.found_tick != outcome.first_bad_tick for outcome in everything)
    print(f"\nCases whose first divergent frame is not the planted one: {misplaced}")


def print_misses(outcomes):
    print("\n## Cases to look at\n")
    for outcome in outcomes:
        is_due = outcome.medium in outcome.truth.expected
        is_missed = outcome.verdict == "wrong" or (is_due and outcome.verdict == "silent")
        if is_missed or outcome.found_tick != outcome.first_bad_tick:
            print(
                f"{outcome.battle} {outcome.medium} {outcome.fault}, seed {outcome.seed}: "
                f"{outcome.lead or 'no lead'} at frame {outcome.found_tick}, "
                f"planted at {outcome.first_bad_tick}"
            )


def write_case(trial, folder):
    match = case(trial.battle, trial.fault, trial.seed)
    print(f"{trial.battle} {trial.fault}, seed {trial.seed}: parts at {match.first_bad_tick}")
    for medium in trial.media:
        config = write_match(match, medium, folder / medium)
        print(f"mbsnap timeline {folder / medium}" + (f" --config {config}" if config else ""))


def chosen_trials(options):
    """Return a trial for each seed of each fault that the options select."""
    trials = []
    for battle in options.battle or BATTLES:
        for name, fault in BATTLES[battle].faults.items():
            media = [medium for medium in options.medium or MEDIA if medium in fault.media]
            if media and any(fnmatch.fnmatch(name, pattern) for pattern in options.fault or ["*"]):
                seeds = range(options.first_seed, options.first_seed + options.seeds)
                trials += [Trial(battle, name, seed, media) for seed in seeds]
    return trials


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--seeds", type=int, default=10, help="how many matches for each fault")
    parser.add_argument("--battle", action="append", choices=BATTLES)
    parser.add_argument("--medium", action="append", choices=MEDIA)
    parser.add_argument("--fault", action="append", help="a name, in which * matches anything")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--list", action="store_true", help="name each case that went amiss")
    parser.add_argument("--write", type=Path, metavar="FOLDER", help="only write the first case")
    options = parser.parse_args()
    trials = chosen_trials(options)
    if not trials:
        parser.error("no fault matches")
    if options.write:
        if options.write.exists() and any(options.write.iterdir()):
            parser.error(f"{options.write} is not empty")
        write_case(trials[0], options.write)
        return
    if options.medium != [DUMPS]:
        recorder.program()  # compiled once, before the workers need it
    with ProcessPoolExecutor(options.jobs) as pool:
        outcomes = [outcome for batch in pool.map(outcomes_of, trials) for outcome in batch]
    tables = grouped(outcomes, lambda outcome: (outcome.battle, outcome.medium))
    for (battle, medium), table in tables.items():
        print_faults(battle, medium, table)
    print_totals(tables)
    if options.list:
        print_misses(outcomes)


if __name__ == "__main__":
    main()
