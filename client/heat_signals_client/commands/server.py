# SPDX-License-Identifier: Apache-2.0

import argparse
from collections import abc
from typing import Any

from osc_lib import exceptions

from heat_signals_client import api
from heat_signals_client.commands import base
from heat_signals_client import escaping
from heat_signals_client import installer
from heat_signals_client import servers
from heat_signals_client import targets

_COLUMNS = ('id', 'name', 'path', 'tags', 'reachability', 'last_poll_at',
            'held', 'behind')
_AGENT_COLUMNS = ('hostname', 'agent_version')
_LONG_COLUMNS = (*_COLUMNS, 'transport', 'stack_id', 'held_by', 'hold_reason',
                 'held_at', 'hold_user_id', 'behind_because', *_AGENT_COLUMNS,
                 'duplicate')
_SERVER = 'ID, name or STACK/PATH of the server'


def _row(server: api.Json, columns: tuple[str, ...],
         output_format: str) -> list[Any]:
    fields = {**dict.fromkeys(columns), **server,
              'path': servers.path_of(server)}
    if output_format not in escaping.EXACT_FORMATS:
        fields.update(
            tags=', '.join(server['tags']),
            held_by=', '.join(server['held_by']),
            duplicate=server.get('duplicate') and '{hostname} at {seen_at}'
            .format_map(server['duplicate']),
            behind_because='\n'.join(
                '{action} of {deployment_id} ({code})'.format_map(missed)
                for missed in server['behind_because']))
    return [fields[name] for name in columns]


class List(base.Lister):
    """List the servers that take software deployments."""

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        add = parser.add_argument
        add('--name', metavar='<name>', type=base.text,
            help='Only servers with this name')
        targets.add_tag_filters(parser, 'Only')
        add('--stack', metavar='<stack>', type=base.text,
            help='Only servers in this stack and its nested stacks')
        add('--reachability', metavar='<state>', type=base.text,
            help='Only servers that are ONLINE, BUSY, SILENT, NEVER_POLLED or '
                 'UNKNOWN')
        add('--held', action=argparse.BooleanOptionalAction,
            help='Only servers that are held, or are not')
        add('--behind', action=argparse.BooleanOptionalAction,
            help='Only servers that are owed a run, or are not')
        add('--limit', metavar='<count>', type=base.at_least(1),
            help='Most servers to list (default: all)')
        add('--marker', metavar='<server>', type=base.text,
            help='Only servers that come after this one in the list')
        add('--long', action='store_true',
            help='Add the transport, and why each is held or behind')
        return parser

    def take_action(self, parsed_args: argparse.Namespace) -> base.Table:
        args = parsed_args
        found = self.heat.servers(
            args.limit, name=args.name, **targets.tag_filters(args),
            stack_id=args.stack and self.heat.stack(args.stack)['id'],
            reachability=args.reachability and args.reachability.upper(),
            held=args.held, behind=args.behind,
            marker=args.marker and servers.id_of(self.heat, args.marker))
        for each in found:
            if each.get('duplicate'):
                self.log.warning('%s', escaping.printable(
                    f'Another machine, {each["duplicate"]["hostname"]}, '
                    f'claims to be server {each["id"]}. It runs nothing.'))
        columns: tuple[str, ...] = _COLUMNS
        if args.long or args.columns:
            columns = _LONG_COLUMNS
        # Programs read the other formats by position.
        elif args.formatter in ('table', *escaping.EXACT_FORMATS):
            columns += _AGENT_COLUMNS
        return columns, [_row(each, columns, args.formatter) for each in found]


class Show(base.ShowOne):
    """Show a server that takes software deployments."""

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        parser.add_argument('server', metavar='<server>', help=_SERVER)
        return parser

    def take_action(self, parsed_args: argparse.Namespace) -> base.Record:
        server = servers.resolve(self.heat, parsed_args.server)
        return _LONG_COLUMNS, _row(server, _LONG_COLUMNS,
                                   parsed_args.formatter)


class Issuing(base.Command):
    """A command that gets a URL, which Heat shows only once."""

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        parser.add_argument('--url-only', action='store_true',
                            help='Print the URL in place of the script')
        return parser

    def issue(self, request: abc.Callable[[], api.Json], field: str,
              url_only: bool) -> api.Json:
        # First, so that a failure here does not lose the URL.
        template = None if url_only else self.heat.enrolment_script()
        issued = request()
        self.app.stdout.write(installer.output(template, issued[field]))
        return issued


class Register(Issuing):
    """Register a machine, and print a script that installs its agent."""

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        parser.add_argument('name', metavar='<name>', help='Name to give it')
        parser.add_argument('--tag', metavar='<tag>', action='append',
                            default=[], help='Tag to give it (repeatable)')
        return parser

    def take_action(self, parsed_args: argparse.Namespace) -> None:
        args = parsed_args
        server = self.issue(
            lambda: self.heat.register_server(args.name, args.tag), 'poll_url',
            args.url_only)
        self.log.warning('Registered server %s.', server['id'])


class Rekey(Issuing):
    """Replace a server's poll URL, and print a script or the new URL."""

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        parser.add_argument('server', metavar='<server>', help=_SERVER)
        return parser

    def take_action(self, parsed_args: argparse.Namespace) -> None:
        server = servers.resolve(self.heat, parsed_args.server)
        # The stock agents of a stack's server came with its image.
        self.issue(lambda: self.heat.replace_poll_url(server['id']),
                   'poll_url', parsed_args.url_only or bool(
                       server['stack_id'] and not server.get('agent_version')))


class Set(base.Command):
    """Change a server's tags, or a registered server's name."""

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        add = parser.add_argument
        add('server', metavar='<server>', help=_SERVER)
        add('--name', metavar='<name>', help='New name')
        add('--tag', metavar='<tag>', action='append', default=[],
            help='Tag to add (repeatable)')
        add('--remove-tag', metavar='<tag>', action='append', default=[],
            help='Tag to remove (repeatable)')
        add('--no-tag', action='store_true',
            help='Remove all the tags that it has now')
        return parser

    def take_action(self, parsed_args: argparse.Namespace) -> None:
        args = parsed_args
        server = servers.resolve(self.heat, args.server)
        # A misspelt tag would leave the server among those that it chooses.
        if absent := [tag for tag in args.remove_tag
                      if tag not in server['tags']]:
            raise api.Refused(f'The server has no tag {" or ".join(absent)}. '
                              f'Nothing was changed.')
        fields = {} if args.name is None else {'name': args.name}
        if args.tag or args.remove_tag or args.no_tag:
            kept = [] if args.no_tag else server['tags']
            fields['tags'] = [tag for tag in kept + args.tag
                              if tag not in args.remove_tag]
        if not fields:
            raise exceptions.CommandError(
                'Give --name, --tag, --remove-tag or --no-tag.')
        self.heat.update_server(server['id'], fields)


class _OnSeveral(base.Command):
    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        parser.add_argument('servers', metavar='<server>', nargs='+',
                            help=_SERVER)
        return parser

    def chosen(self, parsed_args: argparse.Namespace) -> list[api.Json]:
        """Find them all first, so that a mistake in one changes nothing."""
        return [servers.resolve(self.heat, text)
                for text in parsed_args.servers]


class Delete(_OnSeveral):
    """Delete registered servers, and cancel the runs that they have open."""

    def take_action(self, parsed_args: argparse.Namespace) -> None:
        chosen = self.chosen(parsed_args)
        for path in filter(None, map(servers.path_of, chosen)):
            raise api.Refused(f'{path} belongs to a stack, so only a stack '
                              f'operation can delete it. Nothing was deleted.')
        for server in chosen:
            self.heat.delete_server(server['id'])


class Hold(_OnSeveral):
    """Hold servers, so that stack operations go on without them."""

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        parser.add_argument('--reason', metavar='<text>',
                            help='Why, for whoever lists the servers')
        return parser

    def take_action(self, parsed_args: argparse.Namespace) -> None:
        for server in self.chosen(parsed_args):
            self.heat.hold(server['id'], parsed_args.reason)


class Release(_OnSeveral):
    """Release servers, so that the next stack update catches them up."""

    def take_action(self, parsed_args: argparse.Namespace) -> None:
        for server in self.chosen(parsed_args):
            self.heat.release(server['id'])
            if 'property' in server['held_by']:
                self.log.warning('Server %s is still held by its property '
                                 'no_new_deployments.', server['id'])
