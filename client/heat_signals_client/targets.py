# SPDX-License-Identifier: Apache-2.0

"""The servers that a command line chooses."""

import argparse

from osc_lib import exceptions

from heat_signals_client import api
from heat_signals_client.commands import base
from heat_signals_client import servers
from heat_signals_client import stacks

_FLAGS = {'tags': '--tag', 'any_tags': '--tags-any', 'not_tags': '--not-tags'}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add('servers', metavar='<server>', nargs='*', type=base.text,
        help='ID, name or stack/path of a server; these go first, in order')
    add('--stack', metavar='<stack>[/<path>]', action='append', default=[],
        type=base.text,
        help='Add the servers in this stack, or under this resource of it '
             '(repeatable)')
    add_tag_filters(parser, 'Add the')
    add('--exclude', metavar='<server>', action='append', default=[],
        type=base.text, help='Leave this server out (repeatable)')


def add_tag_filters(parser: argparse.ArgumentParser, verb: str) -> None:
    def tags(argument: str) -> list[str]:
        return list(map(base.text, argument.split(',')))

    for name, flags, which in (
            ('tags', ['--tags', '--tag'], 'all'),
            ('any_tags', ['--tags-any', '--any-tags'], 'any'),
            ('not_tags', ['--not-tags'], 'none')):
        parser.add_argument(
            *flags, dest=name, metavar='<tag>[,<tag>...]', type=tags,
            action='extend', default=[],
            help=f'{verb} servers that have {which} of these tags, and match '
                 f'the other filters (repeatable)')


def tag_filters(args: argparse.Namespace) -> dict[str, list[str]]:
    return {name: tags for name in _FLAGS if (tags := getattr(args, name))}


def choose(heat: api.Heat, args: argparse.Namespace) -> list[str]:
    """Return the IDs, in the order in which they are to run."""
    if not (args.servers or args.stack or tag_filters(args)):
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
    found, filters = [], tag_filters(args)
    for place in args.stack or ([''] if filters else []):
        stack, _, path = place.rstrip('/').partition('/')
        stack_id = heat.stack_id(stack) if place else None
        listed = heat.servers(None, stack_id=stack_id, **filters)
        under = [server for server in listed if not path
                 or f'{server["resource_path"]}/'.startswith(f'{path}/')]
        if not under:
            wanted = [f'{_FLAGS[name]} {tag}' for name in filters
                      for tag in filters[name]]
            wanted += [f'--stack {place}'] if place else []
            raise api.NotFound(f'No server matches {" ".join(wanted)}.')
        found += sorted(under, key=lambda server: stacks.natural_order(
            servers.path_of(server) or server['name'] or ''))
    return found
