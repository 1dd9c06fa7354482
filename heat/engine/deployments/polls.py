# SPDX-License-Identifier: Apache-2.0

"""What Heat has seen of a server's polls.

It is resource data, so writing it changes neither the metadata that the agent
watches nor the key that an engine's lock relies on.
"""

from collections import abc
import dataclasses
import json

KEY = 'polls'
# os-collect-config waits this long for an answer.
AGENT_PATIENCE = 10.0

_VERSION = 1
_QUIET_SECONDS = 60
# Resource data holds 64 KB, which is enough for this many shortened IDs.
_MOST_RUNS = 1800


def _short(config_id: str) -> str:
    return config_id[:13]


@dataclasses.dataclass(frozen=True)
class Polls:
    """Times are seconds since the epoch."""

    last_at: float | None = None
    # How long the last answer took.
    seconds: float | None = None
    served: dict[str, float] = dataclasses.field(default_factory=dict)

    @classmethod
    def loads(cls, text: str | None) -> 'Polls':
        stored = json.loads(text or '{}')
        return cls(stored.get('last_at'), stored.get('seconds'),
                   stored.get('served', {}))

    def dumps(self) -> str:
        return json.dumps({'version': _VERSION, **dataclasses.asdict(self)},
                          separators=(',', ':'))

    @property
    def slow(self) -> bool:
        return (self.seconds or 0) > AGENT_PATIENCE

    def served_at(self, config_id: str) -> float | None:
        return self.served.get(_short(config_id))

    def after(self, now: float, seconds: float | None,
              config_ids: abc.Sequence[str]) -> 'Polls | None':
        """Return the record after a poll, unless that is not worth a write."""
        now = round(now, 3)
        served = {key: self.served.get(key, now)
                  for key in map(_short, config_ids[-_MOST_RUNS:])}
        latest = Polls(now, seconds and round(seconds, 3), served)
        # The poll after one that served a run shows that its script is over.
        worth_it = (self.last_at is None or served.keys() - self.served.keys()
                    or self.last_at in served.values()
                    or latest.slow != self.slow
                    or now - self.last_at >= _QUIET_SECONDS)
        return latest if worth_it else None
