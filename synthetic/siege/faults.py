"""The faults of the siege, each with the truth about it.

They are grouped by the kinds of cause that public fixes of real games show. A truth follows from
the mechanism, and must never be changed to suit what mbsnap says. A diagnosis that names only a
consequence, such as a generator that has parted because a shell was fired, is wrong.
"""

from dataclasses import dataclass, field, replace

from synthetic.siege import mechanisms
from synthetic.yardstick.truths import (
    DUMPS,
    MEDIA,
    Truth,
    from_anything,
    from_events,
    from_values,
)

NOTHING = Truth()  # no diagnosis fits, so the honest result is to give none
A_FEW_TICKS = range(1, 6)
AT_ONCE = range(1)


@dataclass(frozen=True)
class Fault:
    mechanism: type
    truth: Truth
    # Whether every peer runs the faulty code, which then reads something that is each peer's own.
    is_on_both: bool = False
    # How the client's state is replaced at the onset: by a "resync", a "join" or a "rollback".
    restore: str | None = None
    onsets: range = range(6, 22)
    # The ticks from the onset to the first difference. A plant that misses them is drawn again.
    delays: range = range(14)
    # A restore that has nothing to do with the fault, and the ticks from it to the desync.
    harmless_restore: str | None = None
    harmless_gaps: range | None = None
    facts: dict = field(default_factory=dict)  # those of the faulty peer that are its own
    generator: str | None = None  # "xorshift" or "pcg", or either
    undeclared: str | None = None  # a local type that the config and SetLocal leave out
    label_shift: int = 0  # what the client adds to each tick that it writes down
    is_other_match: bool = False
    media: tuple = MEDIA


def _from_the_start(mechanism, truth, **circumstances):
    return Fault(mechanism, truth, onsets=range(1, 2), **circumstances)


# A choice among entities moves a fixed amount from one to another. The message of `redistributed`
# names these rivals: a loop in another order, a choice from local state, a limit that differs.
REDISTRIBUTED = Truth(from_values("redistributed"))
# Dumps have no mark of a resync, though they may let a join be guessed.
SNAPSHOT_LACKS_STATE = Truth(from_events("after-resync"))
# `after-resync` sends the programmer to the snapshot too, which is where the member was lost.
MEMBER_LOST = Truth(from_values("member-at-default"), also=("after-resync",))
NEVER_MATCHED = Truth(from_anything("never-matched"))
INPUTS_DIFFER = Truth(from_events("different-inputs"))
# The state of any generator is in the files, whether or not mbsnap knows how it steps.
EXTRA_DRAW = Truth(from_values("rng-diverged"))
LAST_BITS = Truth(from_values("float-drift"))
LATE = Truth(from_values("arrives-late"))
IDS_SHIFTED = Truth(from_values("ids-shifted"))

VIEW_REACHES_SIMULATION = {
    "healer-follows-camera": Fault(mechanisms.HealsNearCamera, REDISTRIBUTED, is_on_both=True),
    # No amount is moved, but `redistributed` does name a choice made from local state.
    "aims-at-visible-foes": Fault(
        mechanisms.AimsAtVisibleFoes, Truth(also=("redistributed",)), is_on_both=True
    ),
    # The errors are whole percents, so `float-drift` would blame the compiler for nothing.
    "moves-by-frame-time": Fault(mechanisms.MovesByFrameTime, NOTHING, is_on_both=True),
    "effect-draws-xorshift": Fault(mechanisms.EffectDraws, EXTRA_DRAW, generator="xorshift"),
    "effect-draws-pcg": Fault(mechanisms.EffectDraws, EXTRA_DRAW, generator="pcg"),
    "marker-takes-id": Fault(mechanisms.MarkerTakesId, IDS_SHIFTED),
    "trade-settles-late": Fault(mechanisms.SettlesTradeLate, LATE),
    "spawns-late": Fault(mechanisms.SpawnsLate, LATE),
}
STALE_CACHE = {
    "resync-skips-cache": Fault(
        mechanisms.RestoreSkipsCache, SNAPSHOT_LACKS_STATE, restore="resync", delays=A_FEW_TICKS
    ),
    "join-skips-cache": Fault(
        mechanisms.RestoreSkipsCache, SNAPSHOT_LACKS_STATE, restore="join", delays=A_FEW_TICKS
    ),
    # It is the server's cache that is stale, but the cure is the same: save it, or keep it fresh.
    "servers-cache-is-stale": Fault(
        mechanisms.NeverRefreshesCache,
        SNAPSHOT_LACKS_STATE,
        is_on_both=True,
        restore="join",
        onsets=range(14, 28),
        delays=A_FEW_TICKS,
    ),
    "panel-refreshes-cache": Fault(
        mechanisms.PanelRefreshesCache, NOTHING, is_on_both=True, onsets=range(14, 28)
    ),
}
FALSE_ALARM = {
    # The camera does differ from the first frame on, which is what gives local state away.
    "camera-is-compared": _from_the_start(
        mechanisms.Faulty, Truth(also=("never-matched",)), undeclared="Camera"
    ),
    "selection-is-compared": Fault(
        mechanisms.SelectsLate, NOTHING, is_on_both=True, undeclared="Selection"
    ),
    # A recording holds the ids that handles name, so only dumps can go wrong in this way.
    "handles-are-compared": _from_the_start(
        mechanisms.Faulty, Truth({DUMPS: "local-handles"}), undeclared="Handle", media=(DUMPS,)
    ),
    # `different-frames` says that the ticks inside two dumps differ, which is this very fault.
    "counts-ticks-from-two": _from_the_start(
        mechanisms.Faulty,
        Truth(from_anything("frame-shift"), also=("different-frames",)),
        label_shift=1,
    ),
    # `never-matched` and `different-inputs` would start a hunt for a bug that does not exist.
    "file-of-other-match": _from_the_start(
        mechanisms.Faulty, Truth(from_anything("other-match")), is_other_match=True
    ),
}
FLOATS = {
    "fused-multiply-add": Fault(
        mechanisms.FusesMultiplyAdd, LAST_BITS, facts={"build": "1042 clang arm64"}
    ),
    "other-square-root": Fault(mechanisms.HasOtherSquareRoot, LAST_BITS),
}
ACTION_ON_ONE_PEER = {
    "move-is-lost": Fault(mechanisms.LosesMove, INPUTS_DIFFER),
    # The gold cancels out, but none of the rivals that `redistributed` names is the cause.
    "trade-is-lost": Fault(mechanisms.LosesTrade, INPUTS_DIFFER),
    # One side has made a tower that the other has not, and `ids-shifted` points at that spawn.
    "build-is-lost": Fault(mechanisms.LosesBuild, replace(INPUTS_DIFFER, also=("ids-shifted",))),
    # Dumps show the command's effect coming late, and only recordings show the command.
    "command-runs-late": Fault(
        mechanisms.RunsCommandLate, Truth(from_events("different-inputs") | {DUMPS: "arrives-late"})
    ),
    "command-is-not-sent": Fault(mechanisms.RunsOwnCommand, INPUTS_DIFFER),
    # The other side may be at zero throughout, but it has lost nothing.
    "panel-writes-stance": Fault(mechanisms.PanelWritesStance, NOTHING),
    "console-gives-gold": Fault(mechanisms.ConsoleGivesGold, NOTHING),
    "spawns-twice": Fault(mechanisms.SpawnsTwice, IDS_SHIFTED),
}
START_DIFFERS = {
    "stock-of-last-match": _from_the_start(mechanisms.KeepsLastMatchsWood, NEVER_MATCHED),
    "other-unit-table": _from_the_start(
        mechanisms.HasOtherUnitTable, NEVER_MATCHED, facts={"data": "9c41e7"}
    ),
    "other-tax-setting": Fault(mechanisms.HasOtherTaxSetting, NOTHING, facts={"taxes": "high"}),
    "other-shovel-limit": Fault(mechanisms.HasOtherShovelLimit, REDISTRIBUTED),
    # The other side fires the same shell a tick later, so `arrives-late` is true and shows the
    # shot. No spawn is extra, so `ids-shifted` is not.
    "fires-early": Fault(mechanisms.FiresEarly, Truth(also=("arrives-late",))),
}
STATE_LOST = {
    "resync-loses-armour": Fault(
        mechanisms.RestoreLosesArmour, MEMBER_LOST, restore="resync", delays=AT_ONCE
    ),
    "resync-loses-handles": Fault(
        mechanisms.RestoreLosesTargets, MEMBER_LOST, restore="resync", delays=AT_ONCE
    ),
    "resync-loses-ids": Fault(
        mechanisms.RestoreLosesMines, MEMBER_LOST, restore="resync", delays=AT_ONCE
    ),
    "resync-loses-trades": Fault(
        mechanisms.RestoreLosesTrades, SNAPSHOT_LACKS_STATE, restore="resync", delays=A_FEW_TICKS
    ),
    # The resync is to blame, but lies too far back for the files to show that.
    "resync-loses-savings": Fault(
        mechanisms.RestoreLosesSavings,
        Truth(also=("after-resync",)),
        restore="resync",
        onsets=range(21, 29),
        delays=range(12, 20),
    ),
    # `after-resync` sends the programmer to the loading of the snapshot, where the fault is.
    "join-grants-gold": Fault(
        mechanisms.RestoreGrantsStartingGold,
        replace(NEVER_MATCHED, also=("after-resync",)),
        restore="join",
        delays=AT_ONCE,
    ),
    # The generator is ahead, and it is so because a restore left it out.
    "rollback-keeps-generator": Fault(
        mechanisms.RestoreKeepsGenerator,
        replace(EXTRA_DRAW, also=("after-resync",)),
        restore="rollback",
        delays=range(-2, 1),
    ),
}
COMPILER_OR_RUNTIME = {
    "arguments-right-to-left": Fault(
        mechanisms.EvaluatesRightToLeft, NOTHING, facts={"build": "1042 gcc x64"}
    ),
    "rounds-to-nearest": Fault(mechanisms.RoundsToNearest, NOTHING),
}
# A recording is always in the order of ids. There `redistributed` is true, as it names a loop in
# another order, but it is not due, since another order may also change who gets which draw.
ORDER_IN_DUMPS = Truth({DUMPS: "iteration-order"}, also=("redistributed",))
CONTAINER_ORDER = {
    "renderer-sorts-entities": Fault(
        mechanisms.RendererSortsEntities, ORDER_IN_DUMPS, delays=range(4)
    ),
    # The order is state that the snapshot lacks.
    "resync-reorders": Fault(
        mechanisms.RestoreReorders,
        replace(ORDER_IN_DUMPS, expected=ORDER_IN_DUMPS.expected | from_events("after-resync")),
        restore="resync",
        delays=range(1, 4),
    ),
    # No file shows this order, so `iteration-order` would be a lucky guess.
    "set-of-pointers": Fault(mechanisms.DigsInAddressOrder, REDISTRIBUTED, is_on_both=True),
}
UNSYNCED_GENERATOR = {
    "victim-from-local-generator": Fault(
        mechanisms.PicksVictimLocally, REDISTRIBUTED, is_on_both=True
    ),
    # The shared generator stays in step, so `rng-diverged` would be false.
    "damage-from-local-generator": Fault(mechanisms.RollsDamageLocally, NOTHING, is_on_both=True),
}
UNINITIALISED_MEMORY = {
    "uninitialised-bonus": Fault(mechanisms.ReadsUninitialisedBonus, NOTHING, is_on_both=True),
}

PLAIN_FAULTS = (
    VIEW_REACHES_SIMULATION
    | STALE_CACHE
    | FALSE_ALARM
    | FLOATS
    | ACTION_ON_ONE_PEER
    | START_DIFFERS
    | STATE_LOST
    | COMPILER_OR_RUNTIME
    | CONTAINER_ORDER
    | UNSYNCED_GENERATOR
    | UNINITIALISED_MEMORY
)

RECENT, OLD = range(1, 9), range(15, 25)


def _decoys(restore, gaps, *names):
    """Return these faults, each of which now happens to follow a restore that loses nothing.

    The truth stays that of the plain fault, so `after-resync` is wrong.
    """
    age, onsets = ("old", range(26, 34)) if gaps is OLD else ("recent", range(10, 22))
    return {
        f"{name}+{age}-{restore}": replace(
            PLAIN_FAULTS[name], harmless_restore=restore, harmless_gaps=gaps, onsets=onsets
        )
        for name in names
    }


DECOYS = (
    _decoys("resync", RECENT, "move-is-lost", "trade-settles-late", "fused-multiply-add")
    # Nothing in the files tells this write from state that the snapshot lacks.
    | _decoys("resync", RECENT, "panel-writes-stance")
    | _decoys("join", RECENT, "effect-draws-xorshift")
    # A rollback runs some commands a second time, on the client alone.
    | _decoys("rollback", RECENT, "other-shovel-limit")
    | _decoys("resync", OLD, "spawns-twice", "console-gives-gold")
    | _decoys("join", OLD, "victim-from-local-generator")
)
FAULTS = PLAIN_FAULTS | DECOYS
