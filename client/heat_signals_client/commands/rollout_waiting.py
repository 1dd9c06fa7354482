# SPDX-License-Identifier: Apache-2.0

"""What the commands that start a rollout, or wait for one, have in common."""

import argparse
from collections import abc
import contextlib
import signal
import time

from heat_signals_client import api
from heat_signals_client.commands import base
from heat_signals_client import progress
from heat_signals_client import results
from heat_signals_client import rollouts

SETTINGS = ('timeout', 'delivery_timeout', 'heartbeat_timeout',
            'fail_if_lost', 'canary', 'max_parallel', 'max_errors',
            'skip_silent', 'comment')
_STARTED_COLUMNS = ('id', 'status', 'total')
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 2.0
# These cancel the rollout. A hang-up is not the user's choice, so it does not.
_STOPS = {signal.SIGINT, signal.SIGTERM}


class Waiter(base.Lister):
    _folder: results.Folder | None = None

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        parser.add_argument(
            '--output-dir', metavar='<folder>', type=base.text,
            help="Also write each server's output to a folder in this one")
        return parser

    def prepare(self, args: argparse.Namespace) -> None:
        """Find the mistakes that would otherwise show only after the run."""
        self._generate_columns_and_selector(args, results.ALL_COLUMNS)
        if args.output_dir:
            self._folder = results.Folder(args.output_dir)

    def follow(self, args: argparse.Namespace, rollout: api.Json,
               received: list[int], is_ours: bool = True,
               has_outputs: bool = False) -> base.Table:
        """Wait for a rollout. Ctrl-C cancels it, if it `is_ours`."""
        follower = rollouts.Follower(self.heat, rollout, bool(
            self._folder or not args.columns
            or {'stdout', 'stderr', 'outputs'}.intersection(args.columns)))
        try:
            self._watch(follower, received, is_ours)
            found = follower.all_results()
        except api.Error as error:
            self.fail(error)  # the results so far are still worth having
            found = follower.known_results()
        # The terminal may have hung up.
        with contextlib.suppress(OSError):
            self._sum_up(follower, found)
        for result in found:
            self._save(result)
        statuses = {result.status for result in found}
        if statuses == {results.SKIPPED} and follower.is_over:
            self.fail('Every server was skipped, so the script ran nowhere.')
        if received:
            self.exit_status = 128 + received[0]
        elif statuses & {results.FAILED, results.CANCELLED}:
            self.exit_status = 1
        columns = results.columns(
            args, id=rollout['keep'], outputs=has_outputs or any(
                result.cells()['outputs'] for result in found))
        return columns, [[cells[name] for name in columns]
                         for cells in map(results.Result.cells, found)]

    def _save(self, result: results.Result) -> None:
        if self._folder:
            try:
                self._folder.write(result)
            except OSError as error:
                self._folder = None
                self.fail(f'Cannot write {error.filename}: {error.strerror}.')

    def _watch(self, follower: rollouts.Follower, received: list[int],
               is_ours: bool) -> None:
        bar = progress.Bar(self.app.stderr)
        bar.say('Rollout {id}, on {total} server(s)'.format_map(
            follower.rollout))
        pause, reason = _FIRST_PAUSE, None
        try:
            while not received:
                self._report(follower, bar, received)
                if follower.is_over:
                    return
                if reason != (reason := follower.rollout['status_reason']):
                    bar.say(reason or 'Going on.')
                time.sleep(pause)
                pause = min(pause * 1.5, _LONGEST_PAUSE)
                follower.refresh()
            if is_ours and received[0] in _STOPS:
                self._cancel(follower)
        finally:
            bar.clear()

    def _report(self, follower: rollouts.Follower, bar: progress.Bar,
                received: list[int]) -> None:
        rollout = follower.rollout
        bar.show(rollout['total'],
                 lambda status: rollouts.count(rollout, status))
        for run in follower.new_notes():
            bar.say(f'{run["server_name"] or run["server_id"]}: '
                    f'{run["progress"]}')
        for line in follower.new_output():
            bar.say(line)
        for result in follower.new_results():
            self._save(result)
            if result.status != results.CANCELLED:
                bar.say(f'{result.server_name or result.server_id}: '
                        f'{result.status} {result.cells()["reason"]}'.strip())
            if received:
                break

    def _cancel(self, follower: rollouts.Follower) -> None:
        follower.rollout = self.heat.cancel_rollout(follower.rollout['id'])
        while not follower.is_over:
            time.sleep(1)
            follower.refresh()

    def _sum_up(self, follower: rollouts.Follower,
                found: list[results.Result]) -> None:
        if cut := sum(result.is_cut for result in found):
            self.log.warning('Heat has kept only the end of the output of %d '
                             'server(s).', cut)
        if erased := sum(result.is_erased for result in found):
            self.log.warning('The output of %d server(s) has been erased.',
                             erased)
        if stopping := sum(result.is_stopping for result in found):
            self.log.warning('The script is being stopped on %d server(s).',
                             stopping)
        if unanswered := sum(result.may_be_running and not result.is_stopping
                             for result in found):
            self.log.warning(
                'The script may still be running on %d server(s). For results '
                'that come late: openstack software rollout wait %s',
                unanswered, follower.rollout['id'])
        if not follower.is_over:
            self.log.warning('The rollout goes on. To pick it up: openstack '
                             'software rollout wait %s',
                             follower.rollout['id'])


class Starter(Waiter):
    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        add = parser.add_argument
        seconds: api.Json = {'metavar': '<seconds>', 'type': base.at_least(1)}
        add('--timeout', **seconds,
            help='Time for each server to report (a new rollout has 3600)')
        add('--delivery-timeout', **seconds,
            help='Time for each server to fetch its run')
        add('--heartbeat-timeout', **seconds,
            help='Longest that a script may go without a progress note')
        add('--fail-if-lost', action=argparse.BooleanOptionalAction,
            help='Fail a run whose agent has moved on without answering')
        add('--canary', metavar='<count>', type=_amount(0),
            help='Number or percentage of live servers that go first, alone; '
                 'if the script fails on one, no other starts')
        add('--max-parallel', metavar='<count>', type=_amount(1),
            help='Most servers to run on at once, as a number or a percentage '
                 '(a new rollout has 50)')
        add('--max-errors', metavar='<count>', type=_amount(0),
            help='Start no more runs once the script has failed on more than '
                 'this number or percentage of servers (a new rollout has 0; '
                 '100%% lifts the limit)')
        add('--skip-silent', action=argparse.BooleanOptionalAction,
            help='Skip the servers that are not polling')
        add('--comment', metavar='<text>', help='What the rollout is for')
        add('--no-wait', action='store_true',
            help="Show the rollout's ID, and leave Heat to carry it out")
        return parser

    def prepare(self, args: argparse.Namespace) -> None:
        if not args.no_wait:
            return super().prepare(args)
        self._generate_columns_and_selector(args, _STARTED_COLUMNS)
        if args.output_dir:
            raise api.Refused('With --no-wait there is no output yet. Give '
                              '--output-dir to "software rollout wait".')

    def started(self, args: argparse.Namespace, rollout: api.Json,
                received: list[int], has_outputs: bool = False) -> base.Table:
        if not args.no_wait:
            return self.follow(args, rollout, received,
                               has_outputs=has_outputs)
        if received and received[0] in _STOPS:
            rollout = self.heat.cancel_rollout(rollout['id'])
            self.exit_status = 128 + received[0]
        return _STARTED_COLUMNS, [[rollout[name] for name in _STARTED_COLUMNS]]


def settings(args: argparse.Namespace) -> api.Json:
    return {name: value for name in SETTINGS
            if (value := getattr(args, name)) is not None}


def _amount(least: int) -> abc.Callable[[str], int | str]:
    def parse(text: str) -> int | str:
        if not text.endswith('%'):
            return base.at_least(least)(text)
        if text[:-1] in map(str, range(least, 101)):
            return text
        raise argparse.ArgumentTypeError(
            f'{text!r} is not a whole percentage from {least} to 100')
    return parse
