"""Autolab's download: `jdoe@example.edu_10_handin.tar`, for each version."""

import re
from collections.abc import Iterator

from grader.lms.handin import HandIn, Named, Received, grouped

NAME = re.compile(r"(?P<id>(?P<mailbox>[^@\s]+)@[^_\s]+)_(?P<version>\d{1,6})_(?P<file>.+)")


def handins(named: Named) -> Iterator[Received]:
    attempts = grouped(named, lambda pair: (pair[0]["id"], int(pair[0]["version"])))
    for (id, version), own in sorted(attempts.items()):
        handin = HandIn(id, "autolab", attempt=version, aliases=(own[0][0]["mailbox"],))
        yield handin, [entry.at(match["file"], *entry.parts[1:]) for match, entry in own]
