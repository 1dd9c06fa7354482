# SPDX-License-Identifier: Apache-2.0

import argparse

from heat_signals_client.commands import base
from heat_signals_client import stacks

_FIELDS = ('id', 'server_id', 'action', 'status', 'status_reason')
_DIAGNOSIS = ('code', 'message', 'published_at', 'served_at', 'last_poll_at')


class Diagnose(base.ShowOne):
    """Show how far a software deployment has got, and what to check next."""

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        parser.add_argument('deployment', metavar='<deployment>',
                            help='ID or STACK/PATH of the deployment')
        return parser

    def take_action(self, parsed_args: argparse.Namespace) -> base.Record:
        found = self.heat.deployment(
            stacks.deployment_id(self.heat, parsed_args.deployment))
        return _FIELDS + _DIAGNOSIS, [
            *(found[name] for name in _FIELDS),
            *(found['diagnosis'][name] for name in _DIAGNOSIS)]
