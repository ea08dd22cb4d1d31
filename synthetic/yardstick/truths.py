"""Which leading diagnoses are right for a fault. This is judged from its mechanism alone."""

from dataclasses import dataclass, field

# "sums" are recordings that were flushed too late to hold the first bad frame's values.
DUMPS, RECORDINGS, SUMS = MEDIA = "dumps", "recordings", "sums"


@dataclass(frozen=True)
class Truth:
    """Any lead that is not named here is wrong, and having none is neither right nor wrong."""

    # The diagnosis that should lead, for each medium whose files hold the evidence for it. In
    # those media the fault counts as a cause that mbsnap diagnoses.
    expected: dict = field(default_factory=dict)
    # Other diagnoses that are true of the fault and would lead a programmer to it.
    also: tuple = ()

    def right_leads(self, medium):
        """Return the ids that count as right in a medium."""
        # What one medium proves stays true in another, except for a claim to have seen an order.
        proven_elsewhere = set(self.expected.values()) - {"iteration-order"}
        here = {self.expected[medium]} if medium in self.expected else set()
        return here | proven_elsewhere | set(self.also)


def from_values(diagnosis):
    """Expect a diagnosis wherever the values of the first bad frame were kept."""
    return {DUMPS: diagnosis, RECORDINGS: diagnosis}


def from_events(diagnosis):
    """Expect a diagnosis wherever inputs and resyncs were recorded, as they are not in dumps."""
    return {RECORDINGS: diagnosis, SUMS: diagnosis}


def from_anything(diagnosis):
    """Expect a diagnosis in every medium."""
    return dict.fromkeys(MEDIA, diagnosis)
