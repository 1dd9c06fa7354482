# SPDX-License-Identifier: Apache-2.0

"""Choosing the explanation of a run, from no more than Heat knows."""

import dataclasses
import datetime
import enum

from heat.common import excerpts
from heat.common.i18n import _
from heat.common import timeutils


class Route(enum.Enum):
    NONE = enum.auto()
    # Swift or Zaqar, where Heat does not see the server fetch.
    UNSEEN = enum.auto()
    POLLED = enum.auto()


@dataclasses.dataclass(frozen=True)
class Facts:
    server_id: str
    group: str | None
    route: Route
    published_at: datetime.datetime
    served_at: datetime.datetime | None = None
    last_poll_at: datetime.datetime | None = None
    # How long the last poll took, if the agent will have given up on it.
    slow_poll_seconds: int | None = None
    expects_signal: bool = True
    can_signal: bool = True
    signalled: bool = False
    # The user who signalled in the server's place.
    answered_by: str | None = None
    refusal: str | None = None
    # A deployment whose script this server may still be running.
    busy_with: str | None = None
    progress: str | None = None
    progress_at: datetime.datetime | None = None
    has_own_agent: bool = False

    @property
    def has_polled_again(self) -> bool:
        last_sign = self.progress_at or self.served_at
        return bool(last_sign and self.last_poll_at
                    and self.last_poll_at > last_sign)


def diagnose(facts: Facts) -> dict[str, str | None]:
    code, template = _explain(facts)
    times = {name: (moment := getattr(facts, name))
             and timeutils.isotime(moment)
             for name in ('published_at', 'served_at', 'last_poll_at')}
    if facts.slow_poll_seconds and code in ('SERVED', 'NOT_SERVED'):
        template = str(template) + str(_(
            ' Its last poll took %(seconds)d s to answer, and the agent gives '
            'up after 10 s: check the load on Keystone and Heat.'))
    message = str(template % {
        **times, 'server': facts.server_id,
        'refusal': excerpts.line(facts.refusal), 'busy_with': facts.busy_with,
        'seconds': facts.slow_poll_seconds or 0, 'user': facts.answered_by,
        'group': ascii(facts.group)})
    if facts.progress_at and not facts.signalled:
        message += str(_(' Its last progress note came at %s')
                       % timeutils.isotime(facts.progress_at))
        message += (f': "{excerpts.line(facts.progress)}".' if facts.progress
                    else '.')
    return {'code': code, **times, 'message': message}


def _explain(facts: Facts) -> tuple[str, str]:
    if facts.answered_by:
        return 'ANSWERED', _(
            'User %(user)s signalled a result in place of server %(server)s.')
    if facts.signalled:
        return 'SIGNALLED', _('Server %(server)s has signalled its result.')
    if facts.has_own_agent and facts.expects_signal:
        return _explain_own_agent(facts)
    if facts.refusal:
        return 'SIGNAL_REFUSED', _(
            'Server %(server)s sent a signal that was refused: %(refusal)s. '
            'The agent does not send it again: fix that and start a new run.')
    if facts.route is Route.NONE:
        return 'NO_ROUTE', _(
            'Server %(server)s has no route from Heat: no stack of this '
            'project has it with a software config transport. Check the ID '
            'and its user_data_format, or register it.')
    if facts.expects_signal and not facts.can_signal:
        return 'NO_WAY_TO_SIGNAL', _(
            'Server %(server)s has no way to signal this run, whose config '
            'has no signal URL. Give the deployment a signal_transport, or '
            'report its result through the API.')
    if facts.served_at is not None:
        return 'SERVED', _served(facts)
    if facts.route is Route.UNSEEN:
        return 'UNKNOWN', _(
            'Server %(server)s fetches from Swift or Zaqar, so Heat cannot '
            "see whether it has this run. Check the agent's log.")
    if facts.last_poll_at is None:
        return 'NEVER_POLLED', _(
            'Server %(server)s has never polled, as far as Heat has recorded. '
            'Check that it is up, runs its agent and can reach Heat.')
    if facts.busy_with:
        return 'NOT_SERVED', _(
            'Server %(server)s last polled at %(last_poll_at)s, before this '
            'run. It has not answered deployment %(busy_with)s, and does not '
            'poll while a script runs: check that one.')
    return 'NOT_SERVED', _(
        'Server %(server)s last polled at %(last_poll_at)s, before this run. '
        'If that lasts, check that it is up, still runs its agent and can '
        'reach Heat.')


def _explain_own_agent(facts: Facts) -> tuple[str, str]:
    """It needs no signal URL, and polls during a script."""
    if facts.served_at is not None:
        return 'SERVED', _(
            'Server %(server)s started this run at %(served_at)s, and last '
            'polled at %(last_poll_at)s. The run has its output so far.')
    if facts.busy_with:
        return 'NOT_SERVED', _(
            'Server %(server)s runs one script at a time, and is busy with '
            'deployment %(busy_with)s: check that one.')
    return 'NOT_SERVED', _(
        'Server %(server)s last polled at %(last_poll_at)s, and has not '
        'started this run. If that lasts, check that it is up, still runs its '
        'agent and can reach Heat.')


def _served(facts: Facts) -> str:
    if not facts.expects_signal:
        text = _('Server %(server)s was served at %(served_at)s, and no '
                 'signal is expected.')
    elif facts.has_polled_again:
        text = _('Server %(server)s was served at %(served_at)s, no signal '
                 'since, yet it has polled again. Check for a missing '
                 '%(group)s hook, a restart or a failed heat-config-notify.')
    elif facts.progress_at:
        text = _('Server %(server)s has started this run, and has sent no '
                 'result.')
    elif facts.busy_with:
        text = _('Server %(server)s was served at %(served_at)s, no signal '
                 'since. It runs one script at a time, and has not answered '
                 'deployment %(busy_with)s: check that one.')
    else:
        text = _('Server %(server)s was served at %(served_at)s, no signal '
                 'since and no further poll. Check whether the script is '
                 'still running, or the agent or server has stopped.')
    return str(text)
