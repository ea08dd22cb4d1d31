"""Notices peers that belong to different matches, between which everything would differ."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from mbsnap.commands.settings import Settings
from mbsnap.comparison.diagnosis import draws_apart
from mbsnap.comparison.divergence import Divergence
from mbsnap.errors import MbsnapError
from mbsnap.files import is_folder, real_path
from mbsnap.findings import Diagnosis
from mbsnap.results import Episode
from mbsnap.timelines.finding_peers import in_match
from mbsnap.timelines.lineup import is_server
from mbsnap.timelines.match import Match
from mbsnap.timelines.match_folder import listing_of

_ADVICE = "`mbsnap triage` takes several matches, each a folder or zip"
_MANY_MEMBERS, _MANY_RECORDS = 3, 5
_MOST_SEEDS, _MOST_DRAWS = 100, 1 << 24  # two unrelated seeds are so near one time in 128


def refuse_whole_matches(paths: Sequence[str], settings: Settings) -> None:
    """Says why no match could be opened, if the paths are, hold or lie in several."""

    def two_among(candidates: Iterable[str]) -> list[str]:
        found = list(islice((one for one in candidates if _server_in(one, settings)), 2))
        return found if found[1:] else []

    if paths[1:]:
        if found := two_among(paths) or two_among(dict.fromkeys(map(_parent, paths))):
            raise _several(*found)
    elif is_folder(paths[0]) and (found := two_among(listing_of(paths[0], settings).subfolders)):
        each = os.path.join(paths[0], "*" + ".zip" * found[0].lower().endswith(".zip"))
        raise MbsnapError(
            f"it holds several matches; give them to `mbsnap triage` as {each}", paths[0]
        )


def refuse_strays(match: Match, episodes: list[Episode], settings: Settings) -> None:
    """Clients from several folders, one of which would be at home with another server."""
    if len(set(map(_folder, match.clients))) > 1:
        differing = {real_path(one.client) for one in episodes}
        for one in episodes:
            own = _own_server(match, one.client, settings)
            if own and (_has_other_seeds(one) or real_path(own) in differing):
                raise _several(_parent(own), _parent(match.server))


def diagnose_other_match(match: Match, episode: Episode, settings: Settings) -> Iterator[Diagnosis]:
    if not episode.is_from_the_start:
        return
    has_other_seeds = _has_other_seeds(episode)
    is_calibrated = all(one.id != "local-handles" for one in episode.diagnoses)
    if (has_other_seeds or is_calibrated) and (own := _own_server(match, episode.client, settings)):
        why = f"it lies beside another server, {own}"
    elif has_other_seeds and _is_wide(episode):  # seeds alone may have been lost in a join
        why = "seeds and much else are unrelated, as they may also be long after a desync"
    else:
        return
    message = f"the client may be of a different match: no frame agrees, and {why}; {_ADVICE}"
    yield Diagnosis("other-match", 1, message)


def _has_other_seeds(episode: Episode) -> bool:
    """From its very first frame, and neither lost nor as near as one match's draws could be."""
    is_lost = any(one.id == "member-at-default" for one in episode.diagnoses)
    seeds = [one.details for one in episode.findings if one.is_of_a_seed]
    leads = [abs(draws_apart(one.get("client"), one.get("server"))) for one in seeds[:_MOST_SEEDS]]
    are_near = sum(0 < one <= _MOST_DRAWS for one in leads) * 2 >= len(leads)
    return episode.is_from_the_start and not (are_near or is_lost)


def _is_wide(episode: Episode) -> bool:
    members = (one.findings for one in Divergence(episode.findings).members)
    wide = [one for one in members if len(one) >= _MANY_RECORDS and not one[0].is_of_a_seed]
    return len(wide) >= _MANY_MEMBERS


def _own_server(match: Match, client: str, settings: Settings) -> str | None:
    if is_server(client) or _folder(client) == _folder(match.server):
        return None
    own = _server_in(_parent(client), settings)
    return None if own and real_path(own) == real_path(match.server) else own


def _server_in(folder: str, settings: Settings) -> str | None:
    try:
        lineup = in_match(folder, None, settings) if is_folder(folder) else None
    except MbsnapError:
        return None
    return lineup.main.server if lineup and lineup.knows_the_server else None


def _parent(peer: str) -> str:
    return os.path.dirname(os.path.normpath(peer)) or "."


def _folder(peer: str) -> str:
    return os.path.dirname(real_path(peer))


def _several(one: str, other: str) -> MbsnapError:
    cause = f"{one} and {other} are different matches, and a timeline is of one"
    return MbsnapError(f"{cause}; {_ADVICE}")
