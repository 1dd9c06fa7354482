# SPDX-License-Identifier: Apache-2.0

import argparse
import time

from heat_signals_client import api
from heat_signals_client.commands import base
from heat_signals_client import results
from heat_signals_client import rollouts
from heat_signals_client import servers
from heat_signals_client import stacks


class Rerun(base.Lister):
    """Run a stack's deployment or group again, and show the results."""

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        add = parser.add_argument
        add('deployment', metavar='<stack>/<path>', type=base.text,
            help='The deployment, or the group of them')
        add('--server', metavar='<server>', type=base.text, action='append',
            default=[], help='Only on this server, by ID, name or STACK/PATH '
                             '(repeatable; default: all that are not held)')
        add('--no-wait', action='store_true',
            help='List the runs, and leave Heat to carry them out')
        return parser

    def take_action(self, parsed_args: argparse.Namespace) -> base.Table:
        args, heat = parsed_args, self.heat
        self._generate_columns_and_selector(args, results.ALL_COLUMNS)
        name, _, path = args.deployment.partition('/')
        if not path:
            raise api.Refused('Give STACK/PATH, such as mystack/install.')
        stack = heat.stack(name)
        runs = heat.rerun(stacks.resource_at(heat, stack, path),
                          [servers.id_of(heat, text) for text in args.server])
        if not args.no_wait:
            self._wait(stack['id'])
            runs = [heat.run(run['id']) for run in runs]
        found = [rollouts.result_of(heat, run, not args.no_wait)
                 for run in runs]
        # A group's budgets may have let its stack complete.
        if not args.no_wait and any(result.status != results.COMPLETE
                                    for result in found):
            self.exit_status = 1
        columns = results.columns(args, outputs=any(
            result.cells()['outputs'] for result in found))
        return columns, [[cells[name] for name in columns]
                         for cells in map(results.Result.cells, found)]

    def _wait(self, stack_id: str) -> None:
        while (stack := self.heat.stack(stack_id))['stack_status'].endswith(
                'IN_PROGRESS'):
            time.sleep(1)
        if not stack['stack_status'].endswith('COMPLETE'):
            self.fail(
                '{stack_status}: {stack_status_reason}'.format_map(stack))
