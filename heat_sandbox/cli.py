# SPDX-License-Identifier: Apache-2.0

"""A real Keystone, Heat and guest agents on loopback, to try things on."""

import argparse
import dataclasses
import os
import signal
import sys
import time

try:
    from heatclient import exc as heat_errors
    from keystoneauth1 import exceptions as keystone_errors

    from heat_sandbox import agent
    from heat_sandbox import cloud as sandbox_cloud
    from heat_sandbox import demo
except ModuleNotFoundError as error:
    sys.exit(f'{error}: install this package with its [sandbox] extra.')
from heat_sandbox import pinned
from heat_sandbox import settings


def _say(text: str = '') -> None:
    """Print. A reader that has left, as head does, must not stop the work."""
    try:
        print(text, flush=True)
    except BrokenPipeError:
        _discard_output()


def _discard_output() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _start(cloud: sandbox_cloud.Cloud, args: argparse.Namespace) -> None:
    began = time.monotonic()
    options = settings.Options(**{
        field.name: getattr(args, field.name)
        for field in dataclasses.fields(settings.Options)})
    cloud.up(options, progress=lambda step: _say(f'{step}...'))
    _say(f'Up in {time.monotonic() - began:.0f} s, in {cloud.folder}')


def _up(cloud: sandbox_cloud.Cloud, args: argparse.Namespace) -> None:
    _start(cloud, args)
    _say(f'\nFor the openstack client: source {cloud.folder}/demo-openrc\n')
    _say((cloud.folder / 'demo-openrc').read_text())
    _say(f'For tempest: {cloud.folder}/tempest.conf')


def _down(cloud: sandbox_cloud.Cloud, args: argparse.Namespace) -> None:
    cloud.down()
    _say(f'Down. Any stacks and logs stay in {cloud.folder}')


def _status(cloud: sandbox_cloud.Cloud, args: argparse.Namespace) -> None:
    if not cloud.is_up():
        raise settings.SandboxError(f'No sandbox is up in {cloud.folder}')
    for service in cloud.settings.options.services:
        _say(f'{service:16} {cloud.settings.url(service)}')
    _say()
    for process in cloud.started():
        state = 'running' if process.running() else 'DEAD'
        _say(f'{process.name:16} {state:8} {process.log}')
    if not all(process.running() for process in cloud.started()):
        sys.exit(1)


def _agent(cloud: sandbox_cloud.Cloud,
           args: argparse.Namespace) -> agent.Agent:
    if args.poll_url and args.stack is None:
        return agent.Agent.of_poll_url(cloud, args.poll_url, args.name)
    if args.resource is not None and not args.poll_url:
        return agent.Agent.of_resource(cloud, args.stack, args.resource)
    raise settings.SandboxError(
        'Give either a stack and a resource, or --poll-url.')


def _start_agent(cloud: sandbox_cloud.Cloud, args: argparse.Namespace) -> None:
    server = _agent(cloud, args)
    server.is_stock |= args.stock_agents
    if args.poll_url and server.is_stock:
        agent.check_poll_url(cloud, args.poll_url)
    server.start()
    _say(f'Server {server.server_id} is polling. Its scripts run on this '
         f'machine, as you. Its log is {server.process.log}')


def _stop_agent(cloud: sandbox_cloud.Cloud, args: argparse.Namespace) -> None:
    server = _agent(cloud, args)
    server.stop()
    _say(f'Server {server.server_id} is unreachable.')


def _demo(cloud: sandbox_cloud.Cloud, args: argparse.Namespace) -> None:
    if cloud.is_up():
        demo.run(cloud, args.parts)
        return
    try:
        _start(cloud, args)
        demo.run(cloud, args.parts)
    finally:
        cloud.down()


def _parser() -> argparse.ArgumentParser:
    located = argparse.ArgumentParser(add_help=False)
    # With a default here, "agent --dir X start" would lose its value.
    located.add_argument('--dir', default=argparse.SUPPRESS,
                         help='holds state and logs (default: .sandbox)')
    server = argparse.ArgumentParser(add_help=False, parents=[located])
    server.add_argument('stack', nargs='?', help='a stack of the user "demo"')
    server.add_argument('resource', nargs='?',
                        help='the name of a server in it')
    server.add_argument('--poll-url', metavar='URL',
                        help='the poll URL of a registered server, or the URL '
                             'of an enrolment token')
    server.add_argument('--name', help='the name of a machine that enrols by '
                                       "token (default: the token's ID)")
    started = argparse.ArgumentParser(add_help=False, parents=[located])
    started.add_argument('--database', metavar='URL',
                         help="Heat's database, in place of SQLite")
    started.add_argument('--transport', metavar='URL',
                         help='a message broker, in place of in-process RPC')
    started.add_argument('--engines', type=int, default=1, metavar='N',
                         help='how many engines to run (needs --transport)')
    started.add_argument('--legacy', action='store_true',
                         help='make new stacks on the legacy engine')
    started.add_argument('--stock', action='store_true',
                         help='run Heat without the patches')
    started.add_argument('--nova', action='store_true',
                         help='also run Nova with its fake driver, Placement, '
                              'Glance and a stand-in for Neutron (needs '
                              '--database and --transport)')
    started.add_argument('--nova-microversion', metavar='VERSION',
                         help='the latest that Heat may use; '
                              'AWS::EC2::Instance needs 2.36')
    started.add_argument('--swift', action='store_true', help='also run Swift')
    started.add_argument('--zaqar', action='store_true',
                         help='also run Zaqar, with a Redis of its own (needs '
                              'redis-server on the PATH)')

    parser = argparse.ArgumentParser(prog='heat-sandbox', description=__doc__)
    parser.set_defaults(dir='.sandbox')
    commands = parser.add_subparsers(dest='command', required=True)
    actions = commands.add_parser(
        'agent', parents=[located], help="start or stop a server's agent"
    ).add_subparsers(dest='action', required=True)
    for group, name, action, options, summary in (
            (commands, 'up', _up, started,
             'start the cloud in the background'),
            (commands, 'down', _down, located,
             'stop the cloud and its agents'),
            (commands, 'status', _status, located,
             'list the processes and their logs'),
            (commands, 'demo', _demo, started,
             'show the features, with real agents'),
            (actions, 'start', _start_agent, server, 'play a server'),
            (actions, 'stop', _stop_agent, server, 'make it unreachable')):
        group.add_parser(name, parents=[options], help=summary,
                         description=summary).set_defaults(run=action)
    for command in (commands.choices['up'], commands.choices['demo'],
                    actions.choices['start']):
        command.add_argument('--stock-agents', action='store_true',
                             help="use the stock agents in place of Heat's")
    commands.choices['demo'].add_argument(
        'parts', nargs='*', type=_part, metavar='PART',
        help=f'any of {", ".join(demo.PARTS)} (default: all)')
    return parser


def _part(name: str) -> str:
    # Before Python 3.12, argparse's own choices refuse an empty list.
    if name not in demo.PARTS:
        raise argparse.ArgumentTypeError(
            f'choose from {", ".join(demo.PARTS)}')
    return name


def main() -> None:
    try:
        try:
            _run(_parser().parse_args())
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        _discard_output()
        sys.exit(128 + signal.SIGPIPE)


def _run(args: argparse.Namespace) -> None:
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    cloud = sandbox_cloud.Cloud(args.dir)
    try:
        args.run(cloud, args)
    except (settings.SandboxError, pinned.SourceError) as error:
        sys.exit(str(error))
    except (heat_errors.BaseException,
            keystone_errors.ClientException) as error:
        sys.exit(f'{error}\nThe logs are in {cloud.folder}/logs')
    except KeyboardInterrupt:
        print('Interrupted.', file=sys.stderr)
        sys.exit(130)
