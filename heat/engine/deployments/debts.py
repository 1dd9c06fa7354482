# SPDX-License-Identifier: Apache-2.0

"""Which run a deployment owes its server.

A debt is on record from when a run is issued or put off until the server has
caught up. With none, the server has done all that the stored properties ask.
"""

from collections import abc
import dataclasses
import json

CREATE, UPDATE = 'CREATE', 'UPDATE'
_VERSION = 1


@dataclasses.dataclass(frozen=True)
class LastRun:
    config_id: str
    action: str | None
    status: str | None


@dataclasses.dataclass(frozen=True)
class Debt:
    """Content is a digest of a script and its values."""

    action: str | None
    # The content that the server is known to be up to date with.
    settled: str | None = None
    # The content and the config of the run that was issued for this debt.
    issued: str | None = None
    config_id: str | None = None
    # It was put off, so any run that was issued is not being waited for.
    deferred: bool = False
    # What will still be owed if the issued run completes meanwhile.
    afterwards: str | None = None
    # Catching up will replace the deployment.
    replacing: bool = False

    @property
    def to_come(self) -> str | None:
        return CREATE if self.replacing else self.action

    def dumps(self) -> str:
        return json.dumps({'version': _VERSION, **dataclasses.asdict(self)})

    @classmethod
    def loads(cls, text: str) -> 'Debt':
        stored = json.loads(text)
        return cls(**{field.name: stored[field.name]
                      for field in dataclasses.fields(cls)
                      if field.name in stored})

    def given(self, last: LastRun | None) -> 'Debt':
        """Allow for a run that completed while nobody was waiting."""
        if self._status(last) == 'COMPLETE':
            return Debt(self.afterwards, settled=self.issued,
                        deferred=self.deferred, replacing=self.replacing)
        return self

    def owed(self, wanted: str, triggers: abc.Container[str]) -> str | None:
        if self.action == CREATE and CREATE in triggers:
            return CREATE
        if wanted != self.settled and UPDATE in triggers:
            return UPDATE
        return None

    def put_off(self, wanted: str, triggers: abc.Container[str]) -> 'Debt':
        return dataclasses.replace(
            self, action=self.owed(wanted, triggers), deferred=True,
            afterwards=Debt(None, self.issued).owed(wanted, triggers))

    def is_under_way(self, wanted: str, last: LastRun | None) -> bool:
        """Tell whether to wait for the issued run, and not issue another."""
        # A server that was put aside may have lost the run by restarting.
        return (not self.deferred and self.issued == wanted
                and self._status(last) == 'IN_PROGRESS')

    def _status(self, last: LastRun | None) -> str | None:
        if last and last.config_id == self.config_id:
            return last.status
        return None


def after_failure(failed_action: str, recorded: Debt | None,
                  last: LastRun | None) -> Debt | None:
    """Work out the debt of a failed resource, which may have no record."""
    if failed_action == 'DELETE':
        return Debt(CREATE)
    if recorded:
        return recorded
    if last and last.status != 'COMPLETE' and last.action in (CREATE, UPDATE):
        return Debt(last.action)
    if failed_action == UPDATE or (failed_action == CREATE and not last):
        return Debt(failed_action)
    return None
