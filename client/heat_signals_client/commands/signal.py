# SPDX-License-Identifier: Apache-2.0

import argparse
import json
from typing import Any

from osc_lib.cli import parseractions
from osc_lib import exceptions

from heat_signals_client import api
from heat_signals_client.commands import base
from heat_signals_client import stacks

_FIELDS = ('id', 'server_id', 'status', 'status_reason', 'output_values')
# The keys that Heat reads in any signal. It takes the latter in any case.
_STREAMS = ('deploy_stdout', 'deploy_stderr')
_VERDICTS = ('deploy_status_code', 'deploy_status', 'deploy_status_reason',
             'status')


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
            '--data-file', metavar='<file>', type=base.text,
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
        self._check_keys(deployment_id, details)
        self.heat.signal(deployment_id, details)
        found = self.heat.deployment(deployment_id)
        return _FIELDS, [found[name] for name in _FIELDS]

    def _check_keys(self, deployment_id: str, details: api.Json) -> None:
        """Heat drops what it does not know, even a misspelt exit code."""
        others = [key for key in details
                  if key not in _STREAMS and key.casefold() not in _VERDICTS]
        if not others:
            return
        config = self.heat.config(
            self.heat.deployment(deployment_id)['config_id'])
        declared = [output['name'] for output in config['outputs'] or ()]
        if unknown := [key for key in others if key not in declared]:
            raise api.Refused(
                f'The config declares no output '
                f'{" or ".join(map(repr, unknown))}, so nothing was sent. A '
                f'signal may have: '
                f'{", ".join([*declared, *_STREAMS, *_VERDICTS])}.')


def _load(name: str) -> api.Json:
    try:
        details = json.loads(base.read_file(name), object_pairs_hook=_as_map)
    except UnicodeDecodeError:
        raise exceptions.CommandError(
            'The signal is not UTF-8, UTF-16 or UTF-32 text. Save it as '
            'UTF-8.')
    except ValueError as error:
        raise exceptions.CommandError(f'The signal is not JSON: {error}.')
    if not isinstance(details, dict):
        raise exceptions.CommandError('The signal must be a JSON object.')
    return details


def _as_map(pairs: list[tuple[str, Any]]) -> api.Json:
    """Of two values for one key, the last could hide a failure."""
    found: api.Json = {}
    for key, value in pairs:
        if repr(found.setdefault(key, value)) != repr(value):
            raise api.Refused(f'The signal gives {key!r} two values.')
    return found
