# SPDX-License-Identifier: Apache-2.0

"""Picking up a rollout that ``software deployment run`` has started."""

import argparse
import uuid

from heat_signals_client import api
from heat_signals_client.commands import base
from heat_signals_client.commands import rollout_waiting
from heat_signals_client import escaping
from heat_signals_client import interrupts

_COLUMNS = ('id', 'created_at', 'status', 'total', 'counts', 'comment')
_LONG_COLUMNS = (*_COLUMNS, 'status_reason', 'started_by', 'ended_at')
_ALL_COLUMNS = (*dict.fromkeys((
    *_LONG_COLUMNS, *rollout_waiting.SETTINGS, 'code', 'config_id', 'action',
    'signal_transport', 'keep', 'keep_input_values', 'retry_of', 'retried_as',
    'cancelled_by')),)


def _with_id(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
    parser.add_argument('rollout', metavar='<rollout>', type=base.text,
                        help='ID of the rollout')
    return parser


def _shown(rollout: api.Json, args: argparse.Namespace) -> api.Json:
    if args.formatter in escaping.EXACT_FORMATS:
        return rollout
    return {**rollout, 'counts': ', '.join(
        f'{count} {state}' for state, count in rollout['counts'].items()
        if count)}


class RolloutList(base.Lister):
    """List rollouts, newest first."""

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        add = parser.add_argument
        add('--status', type=str.upper,
            choices=('IN_PROGRESS', 'COMPLETE', 'FAILED', 'CANCELLED'),
            help='Only rollouts with this status')
        add('--limit', metavar='<count>', type=base.at_least(1),
            help='Most rollouts to list (default: all)')
        add('--marker', metavar='<rollout>', type=base.text,
            help='Only those that come after the one with this ID in the list')
        add('--long', action='store_true',
            help='Add why and when each ended, and who started it')
        return parser

    def take_action(self, parsed_args: argparse.Namespace) -> base.Table:
        args = parsed_args
        found = [_shown(rollout, args) for rollout in self.heat.rollouts(
            args.limit, status=args.status, marker=args.marker)]
        columns = _LONG_COLUMNS if args.long or args.columns else _COLUMNS
        return columns, [[each[name] for name in columns] for each in found]


class RolloutShow(base.ShowOne):
    """Show a rollout, with the number of its runs in each state."""

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        return _with_id(super().get_parser(prog_name))

    def take_action(self, parsed_args: argparse.Namespace) -> base.Record:
        fields = _shown(self._ask(parsed_args.rollout), parsed_args)
        return _ALL_COLUMNS, [fields[name] for name in _ALL_COLUMNS]

    def _ask(self, rollout_id: str) -> api.Json:
        return self.heat.rollout(rollout_id)


class RolloutCancel(RolloutShow):
    """Cancel a rollout. A script that has started goes on."""

    def _ask(self, rollout_id: str) -> api.Json:
        return self.heat.cancel_rollout(rollout_id)


class RolloutDelete(base.Command):
    """Delete rollouts that have ended, with their scripts and values."""

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        parser.add_argument('rollouts', metavar='<rollout>', nargs='+',
                            type=base.text, help='ID of a rollout')
        return parser

    def take_action(self, parsed_args: argparse.Namespace) -> None:
        base.on_each(parsed_args.rollouts, self.heat.delete_rollout)


class RolloutWait(rollout_waiting.Waiter):
    """Wait for a rollout to end, and show its results."""

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        return _with_id(super().get_parser(prog_name))

    def take_action(self, parsed_args: argparse.Namespace) -> base.Table:
        self.prepare(parsed_args)
        rollout = self.heat.rollout(parsed_args.rollout)
        with interrupts.noted() as received:
            return self.follow(parsed_args, rollout, received, is_ours=False)


class RolloutRetry(rollout_waiting.Starter):
    """Run a rollout's script again, on the servers where it did not succeed.

    An option that is not given stays as it was.
    """

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        return _with_id(super().get_parser(prog_name))

    def take_action(self, parsed_args: argparse.Namespace) -> base.Table:
        self.prepare(parsed_args)
        with interrupts.noted() as received:
            rollout = self.heat.retry_rollout(parsed_args.rollout, {
                **rollout_waiting.settings(parsed_args),
                'request_key': str(uuid.uuid4())})
            return self.started(parsed_args, rollout, received)
