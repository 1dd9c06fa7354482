# SPDX-License-Identifier: Apache-2.0

import argparse
from typing import Any

from osc_lib.cli import parseractions
from osc_lib import exceptions

from heat_signals_client import api
from heat_signals_client import batch
from heat_signals_client.commands import base
from heat_signals_client import interrupts
from heat_signals_client import progress
from heat_signals_client import scripts

_COLUMNS = ('server_id', 'status', 'exit_code', 'stdout', 'stderr', 'reason')
_EXTRA_COLUMNS = ('outputs', 'id')


class Run(base.Lister):
    """Run a script or a software config on servers, and show the results."""

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        add = parser.add_argument
        add('servers', metavar='<server>', nargs='+', type=base.text,
            help='ID of a server that takes deployments')
        source = parser.add_mutually_exclusive_group(required=True)
        source.add_argument('--script', metavar='<file>',
                            help='Script to run, or - for standard input')
        source.add_argument('--config', metavar='<config>',
                            help='ID of a software config to run')
        add('--group', metavar='<hook>',
            help='Hook that runs --script (default: script)')
        add('--output', metavar='<name>', action='append', default=[],
            help='Output that --script writes (repeatable)')
        add('--input-value', metavar='<name=value>',
            action=parseractions.KeyValueAction,
            help='Input, which a script gets as a variable (repeatable)')
        add('--action', metavar='<action>', default='CREATE', type=str.upper,
            help='Action that the run is for (default: %(default)s)')
        add('--signal-transport', default='URL_SIGNAL',
            choices=('URL_SIGNAL', 'CFN_SIGNAL'),
            help='Whether servers report to the Heat API or to the '
                 'CloudFormation API (default: %(default)s)')
        add('--timeout', metavar='<seconds>', type=base.at_least(1),
            default=3600,
            help='Time for each server to report (default: %(default)s)')
        add('--delivery-timeout', metavar='<seconds>', type=base.at_least(1),
            help='Time for each server to fetch its run')
        add('--max-parallel', metavar='<count>', type=base.at_least(1),
            default=50,
            help='Most servers to run on at once (default: %(default)s)')
        add('--max-errors', metavar='<count>', type=base.at_least(0),
            help='Start no more runs once more than this many have failed')
        add('--keep', action='store_true',
            help='Keep the deployments, and show their IDs')
        return parser

    def take_action(self, parsed_args: argparse.Namespace
                    ) -> tuple[tuple[str, ...], list[list[Any]]]:
        columns = self._columns(parsed_args)
        script = _script_config(parsed_args)
        work = batch.Batch(
            self.heat, parsed_args.servers,
            batch.Limits(parsed_args.max_parallel, parsed_args.max_errors),
            keep=parsed_args.keep)

        with interrupts.noted() as received:
            if script:
                config_id = self.heat.create_config(script)
            else:
                self.heat.require_config(config_id := parsed_args.config)
            try:
                self._wait(work, _request(parsed_args, config_id), received)
            except api.Error as error:
                self.fail(error)  # the results so far are still worth having
            finally:
                self._clean_up(work, config_id if script else None)

        if received:
            self.exit_status = 128 + received[0]
        elif work.having(batch.FAILED, batch.CANCELLED):
            self.exit_status = 1
        return columns, [_row(run, columns) for run in work.runs]

    def _columns(self, parsed_args: argparse.Namespace) -> tuple[str, ...]:
        if parsed_args.columns:
            # cliff would find a misspelt column only after the run.
            self._generate_columns_and_selector(parsed_args,
                                                _COLUMNS + _EXTRA_COLUMNS)
            return _COLUMNS + _EXTRA_COLUMNS
        has_outputs = parsed_args.output or parsed_args.config
        return (*_COLUMNS, *(['outputs'] if has_outputs else []),
                *(['id'] if parsed_args.keep else []))

    def _wait(self, work: batch.Batch, request: api.Json,
              interruptions: list[int]) -> None:
        bar = progress.Bar(self.app.stderr)
        total = len(work.runs)
        try:
            for _ in work.steps(request):
                if interruptions:
                    break
                waiting, running, failed = (
                    len(work.having(status)) for status in
                    (batch.WAITING, batch.IN_PROGRESS, batch.FAILED))
                bar.show(total - waiting - running, total,
                         f'done, {running} in progress, {failed} failed')
        finally:
            bar.clear()

    def _clean_up(self, work: batch.Batch, config_id: str | None) -> None:
        try:
            work.close()
            # Even a kept deployment does without: it has a copy of its own.
            if config_id:
                self.heat.delete_config(config_id)
                config_id = None
        except api.Error as error:
            self.fail(error)
        finally:
            remains = {'deployment': work.left_behind(),
                       'config': [config_id] if config_id else []}
            for kind, ids in remains.items():
                if ids:
                    self.fail(f'To finish cleaning up: openstack software '
                              f'{kind} delete {" ".join(ids)}')


def _script_config(args: argparse.Namespace) -> api.Json | None:
    if args.script is None:
        if args.group or args.output:
            raise exceptions.CommandError(
                '--group and --output go with --script: a config has its own.')
        return None
    group = args.group or 'script'
    try:
        text = scripts.read(base.read_file(args.script),
                            executed=group == 'script')
    except scripts.Unusable as cause:
        raise exceptions.CommandError(f'Cannot run the script: {cause}.')
    return {'name': 'software-deployment-run', 'group': group, 'config': text,
            'outputs': [{'name': name} for name in dict.fromkeys(args.output)]}


def _request(args: argparse.Namespace, config_id: str) -> api.Json:
    request = {'config_id': config_id, 'action': args.action,
               'input_values': args.input_value, 'timeout': args.timeout,
               'delivery_timeout': args.delivery_timeout,
               'signal_transport': args.signal_transport}
    return {name: value for name, value in request.items() if value}


def _row(run: batch.Run, columns: tuple[str, ...]) -> list[Any]:
    outputs = dict(run.outputs)
    cells = {'server_id': run.server_id, 'status': run.status,
             'exit_code': outputs.pop('deploy_status_code', None),
             'stdout': outputs.pop('deploy_stdout', None) or '',
             'stderr': outputs.pop('deploy_stderr', None) or '',
             'reason': '' if run.status == batch.COMPLETE else run.reason,
             'outputs': outputs, 'id': run.deployment_id}
    return [cells[name] for name in columns]
