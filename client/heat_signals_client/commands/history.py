# SPDX-License-Identifier: Apache-2.0

import argparse
import json
import time

from osc_lib import exceptions

from heat_signals_client import api
from heat_signals_client.commands import base
from heat_signals_client import escaping
from heat_signals_client import live_output
from heat_signals_client import servers
from heat_signals_client import stacks

_COLUMNS = ('id', 'created_at', 'server_id', 'server_name', 'resource_name',
            'action', 'state', 'exit_code')
_LONG_COLUMNS = (*_COLUMNS, 'code', 'reason', 'started_by', 'ended_by',
                 'published_at', 'served_at', 'ended_at', 'stack_id',
                 'deployment_id', 'config_id', 'progress', 'progress_at',
                 'started_by_name')
_STREAMS = live_output.STREAMS


class RunList(base.Lister):
    """List the runs of software deployments, newest first."""

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        add = parser.add_argument
        add('--server', metavar='<server>', type=base.text,
            help='Only runs on this server (ID, name or STACK/PATH)')
        add('--deployment', metavar='<deployment>', type=base.text,
            help='Only runs of this deployment (ID or STACK/PATH)')
        add('--stack', metavar='<stack>', type=base.text,
            help='Only runs in this stack and its nested stacks (name or ID)')
        add('--rollout', metavar='<rollout>', type=base.text,
            help='Only runs of the rollout with this ID')
        add('--state', metavar='<state>', type=base.text,
            help='Only runs in this state, such as FAILED or TIMED_OUT')
        add('--since', metavar='<time>', type=base.text,
            help='Only runs from this time on, such as 2027-01-31T18:00:00Z')
        add('--limit', metavar='<count>', type=base.at_least(1),
            help='Most runs to list (default: all)')
        add('--marker', metavar='<run>', type=base.text,
            help='Only runs that come after the one with this ID in the list')
        add('--long', action='store_true',
            help='Add why each run ended, who started and ended it, and its '
                 'other times and IDs')
        return parser

    def take_action(self, parsed_args: argparse.Namespace) -> base.Table:
        args = parsed_args
        runs = self.heat.runs(
            args.limit, server_id=args.server and self._server_id(args.server),
            deployment_id=args.deployment and stacks.deployment_id(
                self.heat, args.deployment),
            stack_id=args.stack and self.heat.stack_id(args.stack),
            state=args.state and args.state.upper(), since=args.since,
            rollout_id=args.rollout, marker=args.marker)
        columns = _LONG_COLUMNS if args.long or args.columns else _COLUMNS
        return columns, [[run[name] for name in columns] for run in runs]

    def _server_id(self, text: str) -> str:
        # A deployment can name any text as its server's ID.
        if len(text) <= 36 and self.heat.runs(1, server_id=text):
            return text
        return servers.id_of(self.heat, text)


class RunShow(base.ShowOne):
    """Show one run of a software deployment, with its output."""

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        parser.add_argument('run', metavar='<run>', help='ID of the run')
        parser.add_argument(
            '--output', metavar='<name>', type=base.text,
            help='Write only stdout, stderr or the output of this name, '
                 'exactly as it is, control characters included')
        parser.add_argument(
            '--follow', action='store_true',
            help="Write the script's stdout and stderr as they come. Fail "
                 "unless the run succeeds")
        return parser

    def run(self, parsed_args: argparse.Namespace) -> int:
        if parsed_args.follow:
            return self._follow(parsed_args.run, parsed_args.output)
        if not parsed_args.output:
            return super().run(parsed_args)
        self._write(self.heat.run(parsed_args.run), parsed_args.output)
        return 0

    def take_action(self, parsed_args: argparse.Namespace) -> base.Record:
        run = self.heat.run(parsed_args.run)
        outputs = dict(run['output_values'] or {})
        outputs.pop('deploy_status_code', None)
        fields = {name: run[name] for name in _LONG_COLUMNS}
        for name, key in _STREAMS.items():
            fields[name] = outputs.pop(key, None) or ''
        fields.update(outputs=outputs, output_cut=run['output_cut'],
                      erased_at=run['erased_at'], erased_by=run['erased_by'],
                      transitions=run['transitions'],
                      script_state=run['script_state'], config=run['config'],
                      input_values=run['input_values'])
        if parsed_args.formatter not in escaping.EXACT_FORMATS:
            fields['output_cut'] = ', '.join(run['output_cut'])
            fields['transitions'] = '\n'.join(map(_line, run['transitions']))
        return tuple(fields), list(fields.values())

    def _follow(self, run_id: str, only: str | None) -> int:
        if only not in (None, *_STREAMS):
            raise exceptions.CommandError(
                'With --follow, --output must be stdout or stderr.')
        reader = live_output.Reader()
        while True:
            run = self.heat.run(run_id)
            for name, text in reader.news(run):
                if name == only:
                    self._write_exactly(text)
                elif not only:
                    print(escaping.printable(text), end='', flush=True,
                          file=getattr(self.app, name))
            if not live_output.is_running(run):
                break
            time.sleep(1)
        if run['state'] == 'SUCCEEDED':
            return 0
        self.log.error('%s', escaping.printable(
            f'The run is {run["state"]}. {run["reason"] or ""}'))
        return 1

    def _write(self, run: api.Json, name: str) -> None:
        if run['erased_at']:
            raise api.NotFound('The output of this run was erased at '
                               '{erased_at} by {erased_by}.'.format_map(run))
        outputs = run['output_values'] or {}
        key = name if name in outputs else _STREAMS.get(name, name)
        if key not in outputs:
            raise exceptions.CommandError(escaping.printable(
                f'This run is {run["state"]}, and has no output {name}. It '
                f'has: {", ".join(outputs) or "none"}.'))
        if key in run['output_cut']:
            self.log.warning('Heat has kept only the end of this output.')
        value = '' if outputs[key] is None else outputs[key]
        self._write_exactly(
            value if isinstance(value, str) else json.dumps(value))

    def _write_exactly(self, text: str) -> None:
        self.app.stdout.buffer.write(text.encode(errors='backslashreplace'))
        self.app.stdout.buffer.flush()


class RunErase(base.Command):
    """Erase the output of runs that have ended. Their records stay."""

    def get_parser(self, prog_name: str) -> argparse.ArgumentParser:
        parser = super().get_parser(prog_name)
        parser.add_argument('runs', metavar='<run>', nargs='+', type=base.text,
                            help='ID of a run')
        return parser

    def take_action(self, parsed_args: argparse.Namespace) -> None:
        base.on_each(parsed_args.runs, self.heat.erase_output)


def _line(transition: api.Json) -> str:
    line = '{at} {state}'.format_map(transition)
    if transition['code']:
        line += f' ({transition["code"]})'
    return f'{line} by {transition["by"]}' if transition['by'] else line
