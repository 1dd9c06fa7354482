# SPDX-License-Identifier: Apache-2.0

"""What the commands share: a way to Heat, input, and safe output."""

import argparse
from collections import abc
import functools
import io
import pathlib
import sys
from typing import Any

from osc_lib.command import command
from osc_lib import exceptions

from heat_signals_client import api
from heat_signals_client import escaping

# What take_action() returns: column names, and then rows or a single row.
Table = tuple[tuple[str, ...], list[list[Any]]]
Record = tuple[tuple[str, ...], list[Any]]


class Command(command.Command):
    @functools.cached_property
    def heat(self) -> api.Heat:
        clients = self.app.client_manager
        heat = api.Heat(
            clients.session, region_name=clients.region_name,
            interface=clients.interface,
            endpoint_override=self.app.cloud.get_endpoint('orchestration'))
        heat.require_patches()
        return heat

    def run(self, parsed_args: argparse.Namespace) -> int:
        # A letter that the terminal lacks must not cost the whole result.
        if isinstance(self.app.stdout, io.TextIOWrapper):
            self.app.stdout.reconfigure(errors='backslashreplace')
        return super().run(parsed_args)


class Lister(Command, command.Lister):
    """A listing that is shown even when the command fails."""

    exit_status = 0

    def run(self, parsed_args: argparse.Namespace) -> int:
        super().run(parsed_args)
        return self.exit_status

    def fail(self, problem: object) -> None:
        self.log.error('%s', escaping.printable(str(problem)))
        self.exit_status = 1

    def produce_output(self, parsed_args: argparse.Namespace,
                       column_names: abc.Sequence[str],
                       data: abc.Iterable[abc.Sequence[Any]]) -> int:
        return super().produce_output(
            parsed_args, column_names,
            [escaping.row(row, parsed_args.formatter) for row in data])


class ShowOne(Command, command.ShowOne):
    def produce_output(self, parsed_args: argparse.Namespace,
                       column_names: abc.Sequence[str],
                       data: abc.Iterable[Any]) -> int:
        return super().produce_output(
            parsed_args, column_names,
            escaping.row(data, parsed_args.formatter))


def on_each(ids: abc.Iterable[str],
            action: abc.Callable[[str], None]) -> None:
    """Go on after a refusal, and then name each ID that was refused."""
    refusals = []
    for each in dict.fromkeys(ids):
        try:
            action(each)
        except api.Refused as error:
            refusals.append(f'{each}: {error}')
    if refusals:
        raise api.Refused('\n'.join(refusals))


def read_file(name: str) -> bytes:
    """Read a file, or standard input for "-"."""
    try:
        return (sys.stdin.buffer.read() if name == '-'
                else pathlib.Path(name).read_bytes())
    except OSError as error:
        raise exceptions.CommandError(f'Cannot read {name}: {error.strerror}.')


def text(argument: str) -> str:
    """Check a filter. An empty one, from an unset variable, would list all."""
    if not argument:
        raise argparse.ArgumentTypeError('it cannot be empty')
    if not argument.isprintable():
        raise argparse.ArgumentTypeError(f'{argument!a} is not valid text')
    return argument


def at_least(minimum: int) -> abc.Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or int(text) < minimum:
            raise argparse.ArgumentTypeError(
                f'{text!r} is not a whole number of {minimum} or more')
        return int(text)
    return parse
