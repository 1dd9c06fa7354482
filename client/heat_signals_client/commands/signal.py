# SPDX-License-Identifier: Apache-2.0

import argparse
import json

from osc_lib.cli import parseractions
from osc_lib import exceptions

from heat_signals_client import api
from heat_signals_client.commands import base
from heat_signals_client import stacks

_FIELDS = ('id', 'server_id', 'status', 'status_reason', 'output_values')


class Signal(base.ShowOne):
    """Report the result of a software deployment, in its server's place."""

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        parser.add_argument('deployment', metavar='<deployment>',
                            help='ID or STACK/PATH of the deployment')
        parser.add_argument('--exit-code', metavar='<code>', type=int,
                            help='Anything but 0 fails the deployment')
        parser.add_argument('--stdout', metavar='<text>',
                            help='Standard output to record')
        parser.add_argument('--stderr', metavar='<text>',
                            help='Standard error to record')
        parser.add_argument(
            '--output-value', metavar='<name=value>',
            action=parseractions.KeyValueAction,
            help='Value of an output that the config declares (repeatable)')
        parser.add_argument(
            '--data-file', metavar='<file>',
            help='A whole signal as a JSON object, or - for standard input; '
                 'the other options override its keys')
        return parser

    def take_action(self, parsed_args: argparse.Namespace) -> base.Record:
        details = _load(parsed_args.data_file) if parsed_args.data_file else {}
        given = {**(parsed_args.output_value or {}),
                 'deploy_status_code': parsed_args.exit_code,
                 'deploy_stdout': parsed_args.stdout,
                 'deploy_stderr': parsed_args.stderr}
        details.update((name, value) for name, value in given.items()
                       if value is not None)
        deployment_id = stacks.deployment_id(self.heat, parsed_args.deployment)
        self.heat.signal(deployment_id, details)
        found = self.heat.deployment(deployment_id)
        return _FIELDS, [found[name] for name in _FIELDS]


def _load(name: str) -> api.Json:
    try:
        details = json.loads(base.read_file(name))
    except UnicodeDecodeError:
        raise exceptions.CommandError(
            'The signal is not UTF-8, UTF-16 or UTF-32 text. Save it as '
            'UTF-8.')
    except ValueError as error:
        raise exceptions.CommandError(f'The signal is not JSON: {error}.')
    if not isinstance(details, dict):
        raise exceptions.CommandError('The signal must be a JSON object.')
    return details
