"""What a game has declared local with `SetLocal`: state in which healthy peers may differ.

It may be a whole type (`Looks`), a member (`Vitals.Flash`) or some bits of one (`Vitals.Flags`,
0x30). Where two peers are compared, what either calls local is hidden for the whole match.
"""

from collections.abc import Iterator
from typing import NamedTuple

from mbsnap.findings import Finding, finding_at
from mbsnap.recordings.layouts import Form, Layout, LocalState, RecordedMember, path_key
from mbsnap.recordings.recording import Recording
from mbsnap.snapshot import Exemptions

_SIGNED_CODES = "bhiq"
_FIRST_VERSION_WITH_IT = 2  # of the recording format


def declarations_of(recording: Recording) -> dict[str, LocalState]:
    """Return what is local by the end of a recording, by the lower-case path of the type or member.

    A declaration is left out if a later one has replaced it, or if a wider one covers it.
    """
    declared: dict[str, LocalState] = {}
    for local in recording.local_state:
        key = path_key(local.path)
        is_covered = key in declared and declared[key].mask is None
        if not is_covered:
            declared[key] = local
    return {
        key: local
        for key, local in declared.items()
        if key == local.layout.key or local.layout.key not in declared
    }


def exemptions_of(recording: Recording) -> Exemptions:
    """Return what a comparison of one of this recording's frames must leave out, by its paths.

    That is the game's local state, and the bytes that it did not describe if it kept no values.
    """
    declared = declarations_of(recording).values()
    members = (member for layout in recording.layouts for member in layout.members)
    has_values = {member.has_values for member in members if member.form == Form.undescribed}
    return Exemptions(
        local=tuple(local.path for local in declared if local.mask is None),
        local_bits=tuple(
            (local.path, _sign_extended(local.mask, local.member))
            for local in declared
            if local.mask is not None and local.member
        ),
        has_undescribed=True in has_values,
        omits_undescribed=False in has_values,
    )


def _sign_extended(mask: int, member: RecordedMember) -> int:
    """Return a `mask` of an integer member's bits as it applies to the member's decoded value.

    Decoded, the int8 0x80 is -128, which has every higher bit set too. So a mask with the sign bit
    of a signed member gets all the higher bits, and is then negative.
    """
    sign_bit = (member.every_bit + 1) // 2
    return mask | -sign_bit if member.code in _SIGNED_CODES and mask & sign_bit else mask


class SharedBits(NamedTuple):
    """The columns in which two peers sum a member without the bits that both call local."""

    ours: int
    theirs: int
    local_mask: int  # the bits that they leave out
    cover_the_match: bool  # or else they start late, as a peer called `SetLocal` in mid-match


class LocalStateOfPair:
    """What a client and the server call local, side by side."""

    def __init__(self, client: Recording, server: Recording) -> None:
        """Look up the types, members and bits that each peer's recording declares local."""
        self._client, self._server = client, server
        self._ours, self._theirs = declarations_of(client), declarations_of(server)
        self._either = [*self._ours.items(), *self._theirs.items()]
        # The lower-case paths of what either peer calls local: wholly, or in some bits.
        self.whole = {key for key, local in self._either if local.mask is None}
        self.partly = {key for key, local in self._either if local.mask is not None} - self.whole

    def shared_bits(self, key: str) -> SharedBits | None:
        """Return the peers' checksums of a member's bits that are not local, if they are of use.

        `key` is the lower-case path of a member that has some local bits. The result is None unless
        both peers declare the same bits, since their checksums would cover different ones.
        """
        ours, theirs = self._ours.get(key), self._theirs.get(key)
        if not (ours and theirs and ours.column and theirs.column):
            return None
        if ours.mask is None or ours.mask != theirs.mask:
            return None
        is_late = _is_late(ours, self._client) or _is_late(theirs, self._server)
        return SharedBits(ours.column, theirs.column, ours.mask, cover_the_match=not is_late)

    @property
    def count_entities_alike(self) -> bool:
        """Return whether the peers' checksums of all entity ids can be compared.

        A recorder leaves the local types out of that checksum. So each type that either peer calls
        local must have been so on both, from before any entity had it.
        """
        for recording, declared in ((self._client, self._ours), (self._server, self._theirs)):
            for layout in recording.layouts:
                if layout.key not in self.whole or not layout.is_of_entities:
                    continue
                local = declared.get(layout.key)
                if _is_late(local, recording) if local else recording.ever_has(layout.ids_column):
                    return False
        return True

    def findings(self) -> Iterator[Finding]:
        """Yield an error for state that one peer calls local, and the other has in its checksum.

        The checksums that their games exchange can then never agree, and one peer's word hides
        state that the other takes for shared. A recorder too old for `SetLocal` gets no blame.
        """
        versions = self._client.record_file.version, self._server.record_file.version
        if min(versions) < _FIRST_VERSION_WITH_IT:
            return
        remedy = "call SetLocal alike on both"
        if self._client.is_from_unreal_plugin:
            remedy = "give both the same Local lines under [Mbsnap] in their ini files"
        for key, local in dict(self._either).items():
            ours, theirs = self._ours.get(key), self._theirs.get(key)
            is_alike = ours and theirs and ours.mask == theirs.mask
            is_in_a_local_type = key != local.layout.key and local.layout.key in self.whole
            is_undescribed = local.member and local.member.form == Form.undescribed
            if is_alike or is_in_a_local_type or is_undescribed:  # no checksum has the last two
                continue
            sides = (self._client, ours), (self._server, theirs)
            summing = [peer for peer, own in sides if not own or own.mask is not None]
            if all(_ever_has(peer, local) for peer in summing):
                message = (
                    f"client calls {_extent(ours)} local, server {_extent(theirs)}, so their "
                    f"checksums cannot agree; {remedy}"
                )
                yield finding_at("local-differs", self._client.file, local.path, message)


def _is_late(local: LocalState, recording: Recording) -> bool:
    """Return whether a recording has entities of a type from before the declaration `local` held.

    Its checksums of those moments were then made as if nothing were local.
    """
    for block in recording.moments.blocks[local.layout.first_block :]:
        if block.serial >= local.first_serial:
            break
        ids = recording.sums_of(block).table.column(local.layout.ids_column)
        if any(ids[: local.first_serial - block.serial]):
            return True
    return False


def _ever_has(recording: Recording, local: LocalState) -> bool:
    """Return whether any entity in a recording ever has the type or member that `local` names.

    `local` may be from another peer's recording.
    """

    def describes_it(layout: Layout) -> bool:
        """Return whether a recorded type is the declared one, and has the declared member."""
        is_the_type = layout.key == local.layout.key
        return is_the_type and path_key(local.path) in (layout.key, *layout.member_keys)

    layouts = filter(describes_it, recording.layouts)
    return any(recording.ever_has(layout.ids_column) for layout in layouts)


def _extent(local: LocalState | None) -> str:
    """Return how much of a type or member one peer declares local, in words for a message."""
    if not local:
        return "none of it"
    return "all of it" if local.mask is None else f"the bits {local.mask:#x}"
