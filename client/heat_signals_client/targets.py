# SPDX-License-Identifier: Apache-2.0

"""The servers that a command line chooses."""

import argparse

from osc_lib import exceptions

from heat_signals_client import api
from heat_signals_client.commands import base
from heat_signals_client import servers
from heat_signals_client import stacks


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add('servers', metavar='<server>', nargs='*', type=base.text,
        help='ID, name or stack/path of a server; these go first, in order')
    add('--stack', metavar='<stack>[/<path>]', action='append', default=[],
        type=base.text,
        help='Add the servers in this stack, or under this resource of it '
             '(repeatable)')
    add('--tag', metavar='<tag>', action='append', default=[], type=base.text,
        help='Add the servers that have this tag. With more tags or --stack, '
             'a server must match them all (repeatable)')
    add('--exclude', metavar='<server>', action='append', default=[],
        type=base.text, help='Leave this server out (repeatable)')


def choose(heat: api.Heat, args: argparse.Namespace) -> list[str]:
    """Return the IDs, in the order in which they are to run."""
    if not (args.servers or args.stack or args.tag):
        raise exceptions.CommandError('Name a server, a --stack or a --tag.')
    named = [servers.id_of(heat, text) for text in args.servers]
    # A mistyped ID would leave in the very server that was to be spared.
    excluded = {text if text in named else servers.resolve(heat, text)['id']
                for text in args.exclude}
    found = [server['id'] for server in _matching(heat, args)]
    if chosen := [server for server in dict.fromkeys(named + found)
                  if server not in excluded]:
        return chosen
    raise exceptions.CommandError('Every server is excluded.')


def _matching(heat: api.Heat, args: argparse.Namespace) -> list[api.Json]:
    found = []
    for place in args.stack or ([''] if args.tag else []):
        stack, _, path = place.rstrip('/').partition('/')
        stack_id = heat.stack_id(stack) if place else None
        listed = servers.listed(heat, tag=args.tag, stack_id=stack_id)
        under = [server for server in listed if not path
                 or f'{server["resource_path"]}/'.startswith(f'{path}/')]
        if not under:
            wanted = [f'--tag {tag}' for tag in args.tag]
            wanted += [f'--stack {place}'] if place else []
            raise api.NotFound(f'No server matches {" ".join(wanted)}.')
        found += sorted(under, key=lambda server: stacks.natural_order(
            servers.path_of(server) or server['name'] or ''))
    return found
