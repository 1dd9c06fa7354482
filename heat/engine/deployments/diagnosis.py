# SPDX-License-Identifier: Apache-2.0

"""Choosing the explanation of a run, from no more than Heat knows."""

import dataclasses
import datetime
import enum

from heat.common.i18n import _
from heat.common import timeutils
from heat.engine.deployments import polls as poll_records


class Route(enum.Enum):
    NONE = enum.auto()
    # Swift or Zaqar, where Heat does not see the server fetch.
    UNSEEN = enum.auto()
    POLLED = enum.auto()


@dataclasses.dataclass(frozen=True)
class Facts:
    server_id: str
    config_id: str
    group: str | None
    published_at: float
    route: Route
    polls: poll_records.Polls
    expects_signal: bool = True
    signalled: bool = False
    refusal: str | None = None
    # A deployment whose script this server may still be running.
    busy_with: str | None = None

    @property
    def served_at(self) -> float | None:
        return self.polls.served_at(self.config_id)


def diagnose(facts: Facts) -> dict[str, str | None]:
    code, template = _explain(facts)
    times = {'published_at': _time(facts.published_at),
             'served_at': _time(facts.served_at),
             'last_poll_at': _time(facts.polls.last_at)}
    if facts.polls.slow and code in ('SERVED', 'NOT_SERVED'):
        template = str(template) + str(_(
            ' Its last poll took %(seconds)d s to answer, and the agent gives '
            'up after 10 s: check the load on Keystone and Heat.'))
    return {'code': code, **times, 'message': str(template % {
        **times, 'server': facts.server_id, 'refusal': facts.refusal,
        'busy_with': facts.busy_with, 'seconds': facts.polls.seconds or 0,
        'group': ascii(facts.group)})}


def _explain(facts: Facts) -> tuple[str, str]:
    if facts.signalled:
        return 'SIGNALLED', _('Server %(server)s has signalled its result.')
    if facts.refusal:
        return 'SIGNAL_REFUSED', _(
            'Server %(server)s sent a signal that was refused: %(refusal)s. '
            'The agent does not send it again: fix that and start a new run.')
    if facts.route is Route.NONE:
        return 'NO_ROUTE', _(
            'Server %(server)s has no route from Heat: no stack of this '
            'project has it with a software config transport. Check the ID '
            'and its user_data_format.')
    if facts.served_at is not None:
        return 'SERVED', _served(facts, facts.served_at)
    if facts.route is Route.UNSEEN:
        return 'UNKNOWN', _(
            'Server %(server)s fetches from Swift or Zaqar, so Heat cannot '
            "see whether it has this run. Check the agent's log.")
    if facts.polls.last_at is None:
        return 'NEVER_POLLED', _(
            'Server %(server)s has never polled, as far as Heat has recorded. '
            'Check that it is up, runs os-collect-config and can reach Heat.')
    if facts.busy_with:
        return 'NOT_SERVED', _(
            'Server %(server)s last polled at %(last_poll_at)s, before this '
            'run. It has not answered deployment %(busy_with)s, and does not '
            'poll while a script runs: check that one.')
    return 'NOT_SERVED', _(
        'Server %(server)s last polled at %(last_poll_at)s, before this run. '
        'Check that it is up, still runs os-collect-config and can reach '
        'Heat.')


def _served(facts: Facts, served_at: float) -> str:
    if not facts.expects_signal:
        text = _('Server %(server)s was served at %(served_at)s, and no '
                 'signal is expected.')
    elif (facts.polls.last_at or 0) > served_at:
        text = _('Server %(server)s was served at %(served_at)s, no signal '
                 'since, yet it has polled again. Check for a missing '
                 '%(group)s hook, a restart or a failed heat-config-notify.')
    elif facts.busy_with:
        text = _('Server %(server)s was served at %(served_at)s, no signal '
                 'since. It runs one script at a time, and has not answered '
                 'deployment %(busy_with)s: check that one.')
    else:
        text = _('Server %(server)s was served at %(served_at)s, no signal '
                 'since and no further poll. Check whether the script is '
                 'still running, or the agent or server has stopped.')
    return str(text)


def _time(seconds: float | None) -> str | None:
    return None if seconds is None else str(timeutils.isotime(
        datetime.datetime.fromtimestamp(seconds, datetime.UTC)))
