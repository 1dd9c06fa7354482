# SPDX-License-Identifier: Apache-2.0

"""Run test suites, each with the cloud that it needs."""

import argparse
from collections import abc
import contextlib
import dataclasses
import functools
import os
import pathlib
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from typing import Any

from heat_sandbox import cloud as sandbox_cloud
from heat_sandbox import configs
from heat_sandbox import processes
from heat_sandbox import settings
from tools import galera
from tools.patchset import export
from tools.patchset import tree
from tools import services
from tools import web_server

ROOT = pathlib.Path(__file__).resolve().parents[1]
TREE = tree.folder(ROOT)
GALERA = ROOT / 'build/clouds/galera-nodes'
_CORE_TREE = ROOT / 'build/tree-core'
# These mostly wait for a cloud, so more can run than there are cores.
_WAITING_WORKERS = 6
# With no check to fall back on, a lost wake-up fails its test.
NO_SLOW_CHECK = {'wait_check_interval': 10**6}
_CALM: settings.Sections = {'DEFAULT': NO_SLOW_CHECK}
_EMBEDDED: settings.Sections = {'DEFAULT': {
    'enable_stack_abandon': True, 'enable_stack_adopt': True, **NO_SLOW_CHECK}}
# Tests poll all the time. Those that are about a transport name it.
_FUNCTIONAL: settings.Sections = {'DEFAULT': {
    'default_software_config_transport': 'POLL_URL', **NO_SLOW_CHECK}}
# A test cannot play its servers while it waits for a call that was lost.
_IMPATIENT: settings.Sections = {'DEFAULT': {'rpc_response_timeout': 10}}
# The functional tests whose path differs on the legacy engine.
_BY_ENGINE = ('(test_holds|test_retries|test_random_walk|test_timeouts|'
              'test_wait_members|test_poll_url|RightRunTest|'
              'ReplacedServerTest|ApiHoldTest|OfStackTest|test_budgets|'
              'AddedByUpdateTest|ConditionRenamedTest|HeldServerTest|'
              'NoServerTest|DeletedServerTest|InAStackTest|'
              'test_group_members)')
_STORES_BY_ENGINE = ('test_(first_run|retry|hold_and_release|a_late_signal|'
                     'members)')
# A few that between them lock, page, compare times and store odd text.
_ON_POSTGRESQL = ('(test_stored_text|test_reasons|test_listing|test_two_runs|'
                  'test_a_canary_then|test_a_failed_canary_and|'
                  'test_diagnosis|test_regrow|test_a_release_runs_once)')

_Starting = contextlib.AbstractContextManager[sandbox_cloud.Cloud]


@dataclasses.dataclass
class Tests:
    """A folder's tests, or those whose names hold `only`."""

    label: str
    path: str
    workers: int = 0
    only: str = ''
    top: pathlib.Path = ROOT
    # Environment variables, for those that the user has not set.
    defaults: dict[str, str] = dataclasses.field(default_factory=dict)

    @property
    def env(self) -> dict[str, Any]:
        return {**self.defaults, **os.environ, 'PYTHON': sys.executable}

    @functools.cached_property
    def stestr(self) -> list[str]:
        """Give it a record of its own, since suites may run side by side."""
        record = ROOT / 'build/results' / re.sub(r'\W+', '-', self.label)
        command = ['-m', 'stestr', '--repo-url', str(record),
                   '--test-path', self.path]
        if not (record / '.stestr').exists():
            record.mkdir(parents=True, exist_ok=True)
            subprocess.run([sys.executable, *command, 'init'], check=True)
        return command

    def ask(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [sys.executable, *self.stestr, *arguments], cwd=self.top,
            capture_output=True, text=True, env=self.env)


class Runner:
    def __init__(self, filters: list[str]) -> None:
        self.filters = filters
        self.failed: list[str] = []

    def command(self, label: str, *arguments: object,
                cwd: pathlib.Path = ROOT, **env: object) -> bool:
        print(f'\n=== {label}', flush=True)
        began = time.monotonic()
        result = subprocess.run(
            [sys.executable, *map(str, arguments)], cwd=cwd,
            env={**os.environ, **{k: str(v) for k, v in env.items()}})
        print(f'=== {label}: {"FAILED" if result.returncode else "ok"} in '
              f'{time.monotonic() - began:.0f} s', flush=True)
        if result.returncode:
            self.failed.append(label)
        return not result.returncode

    @contextlib.contextmanager
    def in_background(self, suites: list[str]) -> abc.Iterator[None]:
        """Run suites on the CPU that others leave, and report afterwards."""
        with tempfile.TemporaryFile('w+') as log, subprocess.Popen(
                ['nice', sys.executable, '-m', 'tools.suites', *suites,
                 *(f'-k{pattern}' for pattern in self.filters)],
                stdout=log, stderr=log) as process:
            try:
                yield
                process.wait()
            finally:
                process.terminate()
            log.seek(0)
            print(log.read(), flush=True)
        if process.returncode:
            self.failed.append(f'one of {", ".join(suites)}')

    def tests(self, *batches: Tests, cloud: _Starting | None = None) -> None:
        """Run each batch in turn. The cloud starts only if one is wanted."""
        if not (wanted := list(filter(self._has_any, batches))):
            return
        with cloud or contextlib.nullcontext() as started:
            for batch in wanted:
                has_passed = self.command(
                    batch.label, *batch.stestr,
                    'run', '--suppress-attachments',
                    '--concurrency', batch.workers,
                    *([] if self.filters else ['--abbreviate']),
                    *self._patterns(batch), cwd=batch.top,
                    **batch.env | (variables(started) if started else {}))
                if not has_passed:  # a long log is often cut to its end
                    self.failed += batch.ask('failing',
                                             '--list').stdout.split()

    def _patterns(self, batch: Tests) -> list[str]:
        return [f'(?=.*{batch.only}).*({pattern})'
                for pattern in self.filters or ['']]

    def _has_any(self, batch: Tests) -> bool:
        """Tell if there is anything to run; stestr fails if there is not."""
        if not self.filters:
            return True
        listed = batch.ask('list', *self._patterns(batch))
        return bool(listed.stdout.strip() or listed.returncode)


def variables(cloud: sandbox_cloud.Cloud) -> dict[str, Any]:
    """Make the environment variables that lead tests to this cloud."""
    return {'TEMPEST_CONFIG_DIR': cloud.folder, 'HEAT_SANDBOX': cloud.folder,
            'NO_PROXY': settings.HOST}


@contextlib.contextmanager
def running(name: str, options: settings.Options,
            heat_conf: settings.Sections | None = None,
            kind: abc.Callable[[pathlib.Path], sandbox_cloud.Cloud]
            = sandbox_cloud.Cloud) -> abc.Iterator[sandbox_cloud.Cloud]:
    """Run a new cloud. Its logs stay in build/clouds until the next time."""
    cloud = kind(ROOT / 'build/clouds' / name)
    cloud.down()
    shutil.rmtree(cloud.folder, ignore_errors=True)
    cloud.configure(options)
    if heat_conf:
        configs.write_ini(cloud.folder / 'heat.conf.d/suite.conf', heat_conf)
    try:
        cloud.up(options)
        yield cloud
    finally:
        cloud.down()


@contextlib.contextmanager
def _on_services(name: str, heat_conf: settings.Sections,
                 database: services.Database = services.mariadb,
                 **choices: Any) -> abc.Iterator[sandbox_cloud.Cloud]:
    with services.provisioned(database=database) as options, running(
            name, dataclasses.replace(options, **choices), heat_conf) as cloud:
        yield cloud


@contextlib.contextmanager
def _behind_apache() -> abc.Iterator[sandbox_cloud.Cloud]:
    # As in devstack. It gives Heat's own logs every chance to show a token.
    verbose = {'DEFAULT': {'debug': True, **NO_SLOW_CHECK}}
    with _on_services('web', verbose, engines=1) as cloud:
        with web_server.serving(cloud):
            yield cloud


@contextlib.contextmanager
def _on_galera(heat_conf: settings.Sections
               ) -> abc.Iterator[sandbox_cloud.Cloud]:
    with _on_services('galera', heat_conf,
                      functools.partial(galera.database, GALERA)) as cloud:
        galera.balance_apis(cloud)
        yield cloud


def _functional_tests(name: str, workers: int, only: str = '',
                      **defaults: str) -> Tests:
    return Tests(f'{name}: functional tests',
                 'heat_integrationtests/functional/deployments', workers, only,
                 TREE, defaults)


def _lint(run: Runner) -> None:
    patchset = tree.PatchSet(ROOT)
    edited = {path for patch in patchset.patches for path in patch.diffs}
    ours = [path for path in patchset.own_files()
            if path.startswith('heat/') and path.endswith('.py')
            and not path.startswith('heat/tests/')]
    run.command('patches', '-m', 'tools.patchset', 'check')
    run.command('imports', pathlib.Path(sys.executable).with_name(
        'lint-imports'), ROOT / 'setup.cfg', cwd=TREE)
    run.command('flake8', '-m', 'flake8', '.')
    run.command("flake8 on Heat's files that we edit", '-m', 'flake8',
                *sorted(path for path in edited if path.endswith('.py')),
                cwd=TREE)
    run.command("Heat's guidelines", 'tools/custom_guidelines.py',
                '--exclude', 'heat/engine/resources/aws', cwd=TREE)
    run.command('mypy', '-m', 'mypy', 'heat_sandbox', 'tools')
    run.command('mypy on the client', '-m', 'mypy', 'heat_signals_client',
                '--config-file', ROOT / 'setup.cfg',
                '--cache-dir', ROOT / '.mypy_cache', cwd=ROOT / 'client')
    run.command('mypy on our modules in the tree', '-m', 'mypy',
                '--config-file', ROOT / 'setup.cfg', *ours, cwd=TREE)


def _unit(run: Runner) -> None:
    run.tests(Tests("Heat's unit tests and ours", 'heat/tests', top=TREE),
              Tests("the client's unit tests", 'tests', top=ROOT / 'client'))


def _tools(run: Runner) -> None:
    run.tests(Tests('tools, packaging and sandbox', 'tests/tools'))


def _docs(run: Runner) -> None:
    for label, top, source, target in (
            ('manual', ROOT, 'doc/source', 'doc/build/html'),
            ('API reference', TREE, 'api-ref/source', 'build/api-ref')):
        run.command(label, '-m', 'sphinx', '-q', '-W', '--keep-going', source,
                    ROOT / target, cwd=top)


def _embedded(run: Runner) -> None:
    run.tests(
        Tests('embedded: real agents', 'tests/agents', _WAITING_WORKERS // 2),
        # These restart the cloud's services, so they run one at a time.
        Tests('embedded: faults', 'tests/faults', 1),
        cloud=running('embedded', settings.Options(), _EMBEDDED))


class _CoreCloud(sandbox_cloud.Cloud):
    """A cloud whose Heat has only the topic "core"."""

    def start(self, name: str,
              heat: pathlib.Path | None = None) -> processes.Process:
        return super().start(name, heat or _CORE_TREE)


def _core(run: Runner) -> None:
    export.to_folder(tree.PatchSet(ROOT), _CORE_TREE,
                     export.Options(only=['core']))
    for name, legacy in (('core-convergence', False), ('core-legacy', True)):
        run.tests(
            dataclasses.replace(_functional_tests(name, _WAITING_WORKERS // 2),
                                top=_CORE_TREE),
            # This leaves the cloud on the whole series, so it comes last.
            Tests(f'{name}: real agents, and an upgrade', 'tests/core', 1),
            cloud=running(name, settings.Options(legacy=legacy),
                          kind=_CoreCloud))


def _functional(run: Runner) -> None:
    run.tests(_functional_tests('convergence', _WAITING_WORKERS),
              cloud=_on_services('convergence', _FUNCTIONAL))
    run.tests(_functional_tests('legacy', _WAITING_WORKERS, _BY_ENGINE,
                                HEAT_WALKS='2'),
              Tests('legacy: real agents', 'tests/agents',
                    _WAITING_WORKERS // 2, '(test_updates|ClusterTest)'),
              cloud=_on_services('legacy', _FUNCTIONAL, legacy=True))


def _outages(run: Runner) -> None:
    run.tests(Tests('outages', 'tests/outages', 1),
              cloud=_on_services('outages', _IMPATIENT))


def _services(run: Runner) -> None:
    _functional(run)
    _outages(run)


def _postgresql(run: Runner) -> None:
    run.tests(
        _functional_tests('postgresql', _WAITING_WORKERS // 2, _ON_POSTGRESQL),
        cloud=_on_services('postgresql', _FUNCTIONAL, services.postgresql))


def _galera(run: Runner) -> None:
    run.tests(_functional_tests('galera', _WAITING_WORKERS),
              cloud=_on_galera(_FUNCTIONAL))
    run.tests(Tests('galera: faults', 'tests/galera', 1),
              cloud=_on_galera(_IMPATIENT))


def _web(run: Runner) -> None:
    run.tests(Tests('uWSGI behind Apache', 'tests/web', _WAITING_WORKERS // 3,
                    'test_apache'),
              Tests('mod_wsgi', 'tests/web', 1, 'test_mod_wsgi'),
              cloud=_behind_apache())


def _stores(run: Runner) -> None:
    run.tests(
        Tests('Swift and Zaqar', 'tests/stores', _WAITING_WORKERS,
              'test_(agents|signals|handles)'),
        Tests('Swift and Zaqar: outages', 'tests/stores', 1, 'test_outages'),
        cloud=_on_services('stores', _CALM, swift=True, zaqar=True))
    options = settings.Options(legacy=True, swift=True, zaqar=True)
    run.tests(Tests('legacy: Swift and Zaqar', 'tests/stores',
                    _WAITING_WORKERS, _STORES_BY_ENGINE),
              cloud=running('stores-legacy', options, _CALM))


def _nova(run: Runner) -> None:
    for name, legacy in (('nova-convergence', False), ('nova-legacy', True)):
        # The last microversion at which AWS::EC2::Instance can boot.
        cloud = _on_services(name, _CALM, legacy=legacy, nova=True,
                             nova_microversion='2.36')
        run.tests(Tests(name, 'tests/nova', _WAITING_WORKERS // 2),
                  cloud=cloud)


_SUITES = {'lint': _lint, 'unit': _unit, 'tools': _tools, 'docs': _docs,
           'embedded': _embedded, 'core': _core, 'functional': _functional,
           'outages': _outages, 'services': _services, 'nova': _nova,
           'postgres': _postgresql, 'web': _web, 'stores': _stores,
           'galera': _galera}
# These keep the cores busy, whereas the others mostly wait for a cloud.
_BUSY = ('lint', 'docs', 'unit', 'tools')


def main() -> None:
    parser = argparse.ArgumentParser(prog='python -m tools.suites',
                                     description=__doc__)
    parser.add_argument('suites', nargs='+', choices=_SUITES)
    parser.add_argument('-k', dest='filters', action='append', default=[],
                        metavar='REGEX', help='run only the tests that match')
    args = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    runner = Runner(args.filters)
    waiting = [suite for suite in args.suites if suite not in _BUSY]
    busy = [suite for suite in args.suites if suite in _BUSY]
    with (runner.in_background(busy) if busy and waiting
          else contextlib.nullcontext()):
        for suite in waiting or busy:
            _SUITES[suite](runner)
    if runner.failed:
        sys.exit(f'\nFailed: {"; ".join(runner.failed)}')
    print(f'\nPassed: {", ".join(args.suites)}')


if __name__ == '__main__':
    main()
