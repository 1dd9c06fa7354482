# SPDX-License-Identifier: Apache-2.0

import argparse

from heat_signals_client.commands import base
from heat_signals_client.commands import server
from heat_signals_client import escaping

_COLUMNS = ('id', 'tags', 'used', 'uses', 'expires_at', 'created_at',
            'created_by')


class Create(server.Issuing):
    """Print a script with which machines register themselves."""

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        add = parser.add_argument
        add('--expires-in', metavar='<seconds>', type=base.at_least(1),
            default=24 * 3600, help='How long it works (default: a day)')
        add('--uses', metavar='<count>', type=base.at_least(1), default=1,
            help='How many machines it registers (default: 1)')
        add('--tag', metavar='<tag>', action='append', default=[],
            help='Tag to give each of them (repeatable)')
        return parser

    def take_action(self, parsed_args: argparse.Namespace) -> None:
        args = parsed_args
        token = self.issue(lambda: self.heat.create_token({
            'expires_in': args.expires_in, 'uses': args.uses,
            'tags': args.tag}), 'url', args.url_only)
        self.log.warning('Made enrolment token %s, which expires at %s.',
                         token['id'], token['expires_at'])


class List(base.Lister):
    """List the enrolment tokens that have not expired."""

    def take_action(self, parsed_args: argparse.Namespace) -> base.Table:
        tokens = self.heat.tokens()
        if parsed_args.formatter not in escaping.EXACT_FORMATS:
            for token in tokens:
                token['tags'] = ', '.join(token['tags'])
        return _COLUMNS, [[token[name] for name in _COLUMNS]
                          for token in tokens]


class Revoke(base.Command):
    """Revoke enrolment tokens. The servers that they registered stay."""

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        parser.add_argument('tokens', metavar='<token>', nargs='+',
                            type=base.text, help='ID of a token')
        return parser

    def take_action(self, parsed_args: argparse.Namespace) -> None:
        base.on_each(parsed_args.tokens, self.heat.revoke_token)
