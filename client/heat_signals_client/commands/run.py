# SPDX-License-Identifier: Apache-2.0

import argparse
import math
import uuid

from osc_lib.cli import parseractions
from osc_lib import exceptions

from heat_signals_client import api
from heat_signals_client.commands import base
from heat_signals_client.commands import rollout_waiting
from heat_signals_client import interrupts
from heat_signals_client import scripts
from heat_signals_client import servers
from heat_signals_client import targets

_DRY_COLUMNS = ('server_id', 'server_name', 'path', 'reachability', 'plan')


class Run(rollout_waiting.Starter):
    """Run a script or a software config on servers, and show the results."""

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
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
        add('--server-input', metavar=('<server>', '<name=value>'), nargs=2,
            action='append', default=[],
            help='Input for one server, over any --input-value (repeatable)')
        add('--keep-input-values', action='store_true',
            help="Keep the inputs' values in the history, and not only their "
                 "names. Secrets stay masked")
        add('--secret-input', metavar='<name=file>', type=_name_and_file,
            action='append', default=[],
            help='Input that Heat keeps secret, read from a file, or from '
                 'standard input for - (repeatable)')
        add('--action', metavar='<action>', default='CREATE', type=str.upper,
            help='Action that the run is for (default: %(default)s)')
        add('--signal-transport', default='URL_SIGNAL',
            choices=('URL_SIGNAL', 'CFN_SIGNAL'),
            help='Whether servers report to the Heat API or to the '
                 'CloudFormation API (default: %(default)s)')
        add('--keep', action='store_true',
            help='Keep the deployments, and show their IDs')
        add('--dry-run', action='store_true',
            help='List the servers and what each would get, and run nothing')
        return parser

    def take_action(self, parsed_args: argparse.Namespace) -> base.Table:
        args = parsed_args
        if not args.dry_run:
            self.prepare(args)
        secrets = _secrets(args)
        for name, value in secrets.items():
            # Either may be meant, and masking would hide it from the user.
            if value != value.strip() or '\r' in value:
                self.log.warning(
                    'The secret %s has white space at its start or end, or '
                    'carriage returns. It is sent as it is.', name)
        script = _script_config(args)
        if not script:
            self.heat.config(args.config)
        chosen = targets.choose(self.heat, args)
        own = self._own_values(args, chosen)
        if args.dry_run:
            return self._plan(args, chosen)
        with interrupts.noted() as received:
            rollout = self._start(args, script, secrets, chosen, own)
            return self.started(args, rollout, received,
                                bool(args.output or args.config))

    def _own_values(self, args: argparse.Namespace,
                    chosen: list[str]) -> dict[str, dict[str, str]]:
        own: dict[str, dict[str, str]] = {}
        for server, given in args.server_input:
            name, equals, value = given.partition('=')
            if not (name and equals):
                raise api.Refused('Give --server-input SERVER NAME=VALUE.')
            if (server_id := servers.id_of(self.heat, server)) not in chosen:
                raise api.Refused(f'--server-input names {server}, which is '
                                  f'not among the servers.')
            own.setdefault(server_id, {})[name] = value
        return own

    def _start(self, args: argparse.Namespace, script: api.Json | None,
               secrets: dict[str, str], chosen: list[str],
               own: dict[str, dict[str, str]]) -> api.Json:
        config_id = self.heat.create_config(script) if script else args.config
        key = str(uuid.uuid4())
        try:
            return self.heat.start_rollout({
                **rollout_waiting.settings(args), 'config_id': config_id,
                'action': args.action,
                'signal_transport': args.signal_transport,
                'input_values': {**(args.input_value or {}), **secrets,
                                 'deploy_batch_id': key},
                **({'secret_inputs': list(secrets)} if secrets else {}),
                **({'server_input_values': own} if own else {}),
                **({'keep_input_values': True} if args.keep_input_values
                   else {}),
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
        known = {server['id']: server for server in self.heat.servers()}
        canaries = args.canary or 0
        if isinstance(canaries, str):
            canaries = math.ceil(len(chosen) * int(canaries[:-1]) / 100)
        rows = []
        for server_id in chosen:
            if not (server := known.get(server_id)):
                rows.append([server_id, None, None, None, 'fail: unknown'])
                continue
            plan = _plan_for(server, args.skip_silent, canaries > 0)
            canaries -= plan.startswith('canary')
            rows.append([server_id, server['name'], servers.path_of(server),
                         server['reachability'], plan])
        return _DRY_COLUMNS, rows


def _plan_for(server: api.Json, skip_silent: bool, needs_canary: bool) -> str:
    if server['held']:
        return 'skip: held'
    if server['reachability'] in ('SILENT', 'NEVER_POLLED'):
        return 'skip: silent' if skip_silent else 'run'
    plan = 'canary' if needs_canary else 'run'
    # The list does not tell whether Heat counts it as silent by now.
    if server['reachability'] == 'BUSY' and (skip_silent or needs_canary):
        return f'{plan}, unless stuck'
    return plan


def _name_and_file(argument: str) -> tuple[str, str]:
    name, _, file = argument.partition('=')
    if not (name and file):
        raise argparse.ArgumentTypeError(
            'give NAME=FILE, or NAME=- for standard input')
    return name, file


def _secrets(args: argparse.Namespace) -> dict[str, str]:
    """Read the values. They stay out of `args`, which --debug prints."""
    names = [*(args.input_value or ()), *(n for n, _ in args.secret_input)]
    if twice := [name for name in names if names.count(name) > 1]:
        raise api.Refused(f'The input {twice[0]} is given twice.')
    files = [args.script, *(file for _, file in args.secret_input)]
    if sum(file in ('-', '/dev/stdin') for file in files) > 1:
        raise api.Refused('Standard input can give only one thing: the script '
                          'or one secret. Put the others in files.')
    values = {}
    for name, file in args.secret_input:
        try:
            values[name] = scripts.read_secret(base.read_file(file))
        except scripts.Unusable as cause:
            raise api.Refused(f'Cannot use the secret {name}: {cause}.')
    return values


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
            'inputs': [{'name': name, 'secret': True}
                       for name, _ in args.secret_input],
            'outputs': [{'name': name} for name in dict.fromkeys(args.output)]}
