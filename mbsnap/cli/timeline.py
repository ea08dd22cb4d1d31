from typing import Annotated

from typer import Argument

from mbsnap.cli.following import Following
from mbsnap.cli.options import Comparing, Jobs, Output, Reading, with_option_groups
from mbsnap.cli.output import deliver, progress, sifter
from mbsnap.files import real_path
from mbsnap.inputs.paths import matches


@with_option_groups
def timeline(
    peers: Annotated[
        list[str],
        Argument(
            metavar="CLIENT... SERVER | MATCH",
            help="Recordings, folders of dumps or checksum logs; or one folder or zip of those.",
        ),
    ],
    following: Following,
    comparing: Comparing,
    reading: Reading,
    output: Output,
    jobs: Jobs = 1,
) -> None:
    """Find where each client differs from the server, and why.

    \b
    mbsnap timeline Client1.mbrec Server.mbrec
    mbsnap timeline Dumps/Client1 Dumps/Server
    mbsnap timeline Match.zip --all --report html=desync.html
    mbsnap timeline client1.csv client2.csv server.csv
    mbsnap timeline Client Server --watch "Entities[UniqueID=42].Flags"
    """
    from mbsnap.commands.timeline import open_match
    from mbsnap.commands.timeline import timeline as scan

    sift, scope = sifter(output, following.settings(reading, comparing)), following.scope()
    *firsts, last = matches(peers)
    firsts = [one for one in firsts if real_path(one) != real_path(last)] or firsts
    match = open_match([*firsts, last], scope, sift.settings)
    output.arguments += match.logs
    makes_page = "html" in (output.format, *(name for name, _ in output.files))
    deliver(
        lambda: scan(match, scope, sift, jobs, progress, makes_page), output, sift.settings, sift
    )
