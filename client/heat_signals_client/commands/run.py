# SPDX-License-Identifier: Apache-2.0

import argparse
import uuid

from osc_lib.cli import parseractions
from osc_lib import exceptions

from heat_signals_client import api
from heat_signals_client import batch
from heat_signals_client.commands import base
from heat_signals_client.commands import rollout_waiting
from heat_signals_client import interrupts
from heat_signals_client import progress
from heat_signals_client import scripts
from heat_signals_client import servers
from heat_signals_client import targets

_DEFAULTS = {'timeout': 3600, 'max_parallel': 50}
_DRY_COLUMNS = ('server_id', 'server_name', 'path', 'reachability', 'plan')
_NEED_ROLLOUTS = ('stack', 'tag', 'canary', 'skip_silent', 'comment',
                  'no_wait', 'dry_run', 'heartbeat_timeout', 'fail_if_lost')


class Run(rollout_waiting.Starter):
    """Run a script or a software config on servers, and show the results."""

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        parser.set_defaults(**_DEFAULTS)
        targets.add_arguments(parser)
        add = parser.add_argument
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
        add('--keep', action='store_true',
            help='Keep the deployments, and show their IDs')
        add('--dry-run', action='store_true',
            help='List the servers in order, and run nothing')
        return parser

    def take_action(self, parsed_args: argparse.Namespace) -> base.Table:
        args = parsed_args
        if not args.dry_run:
            self.prepare(args)
        script = _script_config(args)
        if not script:
            self.heat.require_config(args.config)
        if not self.heat.has_rollouts():
            return self._run_from_here(args, script)
        chosen = targets.choose(self.heat, args)
        if args.dry_run:
            return self._plan(args, chosen)
        with interrupts.noted() as received:
            return self.started(args, self._start(args, script, chosen),
                                received, bool(args.output or args.config))

    def _start(self, args: argparse.Namespace, script: api.Json | None,
               chosen: list[str]) -> api.Json:
        config_id = self.heat.create_config(script) if script else args.config
        key = str(uuid.uuid4())
        try:
            return self.heat.start_rollout({
                **_request(args, config_id), **rollout_waiting.settings(args),
                'input_values': {**(args.input_value or {}),
                                 batch.BATCH_INPUT: key},
                'servers': chosen, 'keep': args.keep, 'request_key': key,
                # A wrong ID fails in its own row, and the others run.
                'allow_unknown': True})
        except api.Unavailable:
            self.fail('The rollout may have started. See: openstack software '
                      'rollout list')
            raise
        finally:
            if script:  # the rollout has a copy of its own
                self._delete_config(config_id)

    def _delete_config(self, config_id: str) -> None:
        try:
            self.heat.delete_config(config_id)
        except api.Error as error:
            self.fail(error)
            self.fail(f'To finish cleaning up: openstack software config '
                      f'delete {config_id}')

    def _plan(self, args: argparse.Namespace, chosen: list[str]) -> base.Table:
        known = {server['id']: server for server in servers.listed(self.heat)}
        rows = []
        for server_id in chosen:
            if not (server := known.get(server_id)):
                rows.append([server_id, None, None, None, 'fail: unknown'])
                continue
            is_silent = server['reachability'] in ('SILENT', 'NEVER_POLLED')
            rows.append([
                server_id, server['name'], servers.path_of(server),
                server['reachability'],
                'skip: held' if server['held'] else
                'skip: silent' if is_silent and args.skip_silent else 'run'])
        return _DRY_COLUMNS, rows

    # Release signals.1 has no rollouts, so the client makes each deployment.

    def _run_from_here(self, args: argparse.Namespace,
                       script: api.Json | None) -> base.Table:
        _refuse_what_needs_rollouts(args)
        work = batch.Batch(
            self.heat,
            [server for server in args.servers if server not in args.exclude],
            batch.Limits(args.max_parallel, args.max_errors), keep=args.keep)
        if not work.runs:
            raise exceptions.CommandError('Name a server.')
        with interrupts.noted() as received:
            config_id = (self.heat.create_config(script) if script
                         else args.config)
            try:
                self._drive(work, _request(args, config_id), received)
            except api.Error as error:
                self.fail(error)  # the results so far are still worth having
            finally:
                self._clean_up(work, config_id if script else None)
        return self.table(args, work.runs, received, id=args.keep,
                          outputs=args.output or args.config)

    def _drive(self, work: batch.Batch, request: api.Json,
               interruptions: list[int]) -> None:
        bar = progress.Bar(self.app.stderr)
        try:
            for _ in work.steps(request):
                if interruptions:
                    break
                bar.show(len(work.runs),
                         lambda status: len(work.having(status)))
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


def _refuse_what_needs_rollouts(args: argparse.Namespace) -> None:
    needs = ['--' + name.replace('_', '-') for name in _NEED_ROLLOUTS
             if getattr(args, name)]
    if '%' in f'{args.max_parallel}{args.max_errors}':
        needs.append('a percentage')
    if needs:
        raise exceptions.CommandError(
            f'This cloud has no rollouts, so it cannot take '
            f'{" or ".join(needs)}. That needs a Heat with the heat-signals '
            f'patches, signals.2 or later. Nothing was changed.')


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
