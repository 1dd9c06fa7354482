# SPDX-License-Identifier: Apache-2.0

import argparse
import contextlib
import dataclasses
import time

from heat_signals_client import api
from heat_signals_client.commands import base
from heat_signals_client import stacks

_COLUMNS = ('resource', 'server_id', 'status', 'held', 'behind',
            'last_poll_at', 'diagnosis', 'progress', 'behind_because')
_LONG_COLUMNS = (*_COLUMNS[:-2], 'message', 'id', *_COLUMNS[-2:])
_PAUSE = 2


class StackList(base.Lister):
    """List the software deployments of a stack and of its nested stacks."""

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        parser.add_argument('stack', metavar='<stack>',
                            help='Name or ID of the stack')
        parser.add_argument(
            '--long', action='store_true',
            help="Add each diagnosis in words, and each deployment's ID")
        parser.add_argument(
            '--watch', action='store_true',
            help='List again at each change until the stack operation ends, '
                 'and fail if it fails')
        return parser

    def take_action(self, parsed_args: argparse.Namespace) -> base.Table:
        stack = self.heat.stack(parsed_args.stack)
        survey = stacks.Survey(self.heat, stack)
        if parsed_args.watch:
            self._watch(parsed_args, stack, survey)
        return _table(parsed_args, survey.entries())

    def _watch(self, parsed_args: argparse.Namespace, stack: api.Json,
               survey: stacks.Survey) -> None:
        shown = None
        while True:
            # The operation may remove a nested stack while we read it.
            with contextlib.suppress(api.NotFound):
                if _busy(stack):
                    entries = survey.entries(quick=True)
                    if (news := _news(entries)) != shown:
                        self.produce_output(parsed_args,
                                            *_table(parsed_args, entries))
                        self.app.stdout.flush()
                        shown = news
            time.sleep(_PAUSE)
            before, stack = stack, self.heat.stack(stack['id'])
            # Heat accepts an update, or decides on a rollback, a moment
            # before the status says so. One look at rest is not enough.
            if not (_busy(before) or _busy(stack)):
                break
        status = stack['stack_status']
        if status.endswith('FAILED') or status.startswith('ROLLBACK'):
            self.fail(f'{status}: {stack["stack_status_reason"]}')


def _busy(stack: api.Json) -> bool:
    return bool(stack['stack_status'].endswith('IN_PROGRESS'))


def _news(entries: list[stacks.Entry]) -> list[stacks.Entry]:
    """Leave out what moves with every poll."""
    return [dataclasses.replace(entry, last_poll_at=None, message=None)
            for entry in entries]


def _table(parsed_args: argparse.Namespace,
           entries: list[stacks.Entry]) -> base.Table:
    columns = (_LONG_COLUMNS if parsed_args.long or parsed_args.columns
               else _COLUMNS)
    return columns, [[getattr(entry, name) for name in columns]
                     for entry in entries]
