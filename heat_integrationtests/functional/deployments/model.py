# SPDX-License-Identifier: Apache-2.0

"""What the manual says that each server runs. It knows nothing of Heat's code.

The rules are from "Deployments in an update" and "Leaving a server out".
"""

import dataclasses
import typing


class Values(typing.NamedTuple):
    script: str
    version: str


@dataclasses.dataclass
class Member:
    """One server's part in a deployment or a group."""

    # What its last CREATE or UPDATE succeeded with.
    applied: Values | None = None
    # What it last fetched, whether or not that succeeded.
    given: Values | None = None
    # A CREATE, UPDATE or DELETE that it fetched, and that has not succeeded.
    owed: str | None = None
    owes_resume: bool = False
    # That of its last run, if that succeeded.
    output: str | None = None

    def to_reach(self, values):
        """Return the actions that bring it to these values, in order."""
        actions = ['RESUME'] if self.owes_resume else []
        if self.applied is None or self.owed in ('CREATE', 'DELETE'):
            actions.append('CREATE')
        elif self.owed == 'UPDATE' or self.applied != values:
            actions.append('UPDATE')
        return actions


class Model:
    """Set the first three attributes as the template has them, then plan."""

    def __init__(self, values, wanted):
        self.values = values
        self.wanted = wanted
        self.held = set()
        self.members = {}

    def plan(self, operation):
        """Return the actions that a stack operation runs, by server."""
        if operation in ('CREATE', 'UPDATE', 'DELETE'):
            due = self._converge(set() if operation == 'DELETE'
                                 else self.wanted)
        elif operation in ('SUSPEND', 'RESUME'):
            due = {name: [operation] for name in self.members
                   if name not in self.never_created()}
        else:
            due = {}
        return {name: actions for name, actions in due.items()
                if actions and name not in self.held}

    def never_created(self):
        """Return those that have nothing to suspend, resume or delete."""
        return {name for name, member in self.members.items()
                if member.given is None}

    def _converge(self, wanted):
        due = {name: self.members.setdefault(name, Member())
               .to_reach(self.values) for name in wanted}
        for name in set(self.members) - wanted:
            if name in self.held or name in self.never_created():
                # A DELETE that is skipped is not made up for.
                del self.members[name]
            else:
                due[name] = ['DELETE']
        return due

    def versions_for(self, name, action):
        """Return the versions that a run may have."""
        member = self.members[name]
        if action == 'DELETE':
            return {member.given.version}
        if action in ('SUSPEND', 'RESUME'):
            # The manual does not say which, for a server that is behind.
            return {member.given.version, self.values.version}
        return {self.values.version}

    def ran(self, name, action, values, succeeded, output=None):
        """A run with no result has not succeeded, until its late one comes."""
        member = self.members[name]
        member.given = values
        member.output = output if succeeded else None
        member.owes_resume = action == 'RESUME' and not succeeded
        if action not in ('SUSPEND', 'RESUME'):
            member.owed = None if succeeded else action
        if succeeded and action in ('CREATE', 'UPDATE'):
            member.applied = values
        if succeeded and action == 'DELETE':
            del self.members[name]

    def mark_unhealthy(self, name):
        """It needs CREATE again, and no DELETE may undo that."""
        self.members[name].applied = None

    def owed_by(self, name):
        """Return the first action that a server lacks, if it lacks any."""
        return next(iter(self.members[name].to_reach(self.values)), None)

    def behind(self):
        return {name: self.owed_by(name) for name in self.wanted
                if self.owed_by(name)}

    def outputs(self):
        """Return the output of each server whose last run succeeded."""
        return {name: self.members[name].output for name in self.wanted
                if self.members[name].output}
