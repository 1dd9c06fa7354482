# SPDX-License-Identifier: Apache-2.0

"""Run test suites, each with the cloud that it needs."""

import argparse
from collections import abc
import contextlib
import dataclasses
import os
import pathlib
import shutil
import signal
import subprocess
import sys
import time
from typing import Any

from heat_sandbox import cloud as sandbox_cloud
from heat_sandbox import configs
from heat_sandbox import settings
from tools.patchset import tree
from tools import services
from tools import web_server

ROOT = pathlib.Path(__file__).resolve().parents[1]
TREE = tree.folder(ROOT)

# These mostly wait for a cloud, so more can run than there are cores.
_WAITING_WORKERS = 6
# With no slow check to fall back on, a lost wake-up fails its test.
NO_SLOW_CHECK = {'wait_check_interval': 10**6}
# Tests poll all the time. Those that are about a transport name it.
_FUNCTIONAL: settings.Sections = {'DEFAULT': {
    'default_software_config_transport': 'POLL_URL', **NO_SLOW_CHECK}}
# The functional tests whose path differs on the legacy engine.
_BY_ENGINE = ('(test_holds|test_retries|test_random_walk|test_timeouts|'
              'test_wait|test_poll_url|RightRunTest|ReplacedServerTest|'
              'ApiHoldTest|OfStackTest|test_budgets|'
              'NoServerTest|DeletedServerTest|InAStackTest)')
_STORES_BY_ENGINE = ('test_(first_run|retry|hold_and_release|a_late_signal|'
                     'members)')
# A few that between them lock, page, compare times and store odd text.
_ON_POSTGRESQL = ('(test_stored_text|test_reasons|test_listing|test_two_runs|'
                  'test_a_canary_then|test_a_failed_canary_and|'
                  'test_diagnosis|test_regrow|test_a_release_runs_once)')


class Runner:
    def __init__(self, filters: list[str]) -> None:
        self.filters = filters
        self.failed: list[str] = []

    def command(self, label: str, *arguments: object,
                cwd: pathlib.Path = ROOT, **env: object) -> None:
        print(f'\n=== {label}', flush=True)
        began = time.monotonic()
        result = subprocess.run(
            [sys.executable, *map(str, arguments)], cwd=cwd,
            env={**os.environ, **{k: str(v) for k, v in env.items()}})
        print(f'=== {label}: {"FAILED" if result.returncode else "ok"} in '
              f'{time.monotonic() - began:.0f} s', flush=True)
        if result.returncode:
            self.failed.append(label)

    def stestr(self, label: str, top: pathlib.Path, path: str,
               workers: int = 0, only: str = '', **env: object) -> None:
        """Run a folder's tests, or those whose names hold `only`."""
        wanted = [f'(?=.*{only}).*({pattern})'
                  for pattern in self.filters or ['']]
        if self.filters and not self._matches(top, path, wanted, env):
            return
        self.command(label, '-m', 'stestr', '--test-path', path, 'run',
                     '--suppress-attachments', '--concurrency', workers,
                     *([] if self.filters else ['--abbreviate']), *wanted,
                     cwd=top, PYTHON=sys.executable, **env)

    def _matches(self, top: pathlib.Path, path: str, wanted: list[str],
                 env: dict[str, object]) -> bool:
        """Tell if there is anything to run; stestr fails if there is not."""
        listed = subprocess.run(
            [sys.executable, '-m', 'stestr', '--test-path', path, 'list',
             *wanted], cwd=top, capture_output=True,
            env={**os.environ, 'PYTHON': sys.executable,
                 **{k: str(v) for k, v in env.items()}})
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


def _lint(run: Runner) -> None:
    patchset = tree.PatchSet(ROOT)
    edited = {path for patch in patchset.patches for path in patch.diffs}
    ours = [path for path in patchset.own_files()
            if path.startswith('heat/') and path.endswith('.py')
            and not path.startswith('heat/tests/')]
    run.command('patches', '-m', 'tools.patchset', 'check')
    run.command('imports', '-m', 'tools.imports')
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
    run.stestr("Heat's unit tests and ours", TREE, 'heat/tests')
    run.stestr("the client's unit tests", ROOT / 'client', 'tests')


def _tools(run: Runner) -> None:
    run.stestr('tools, packaging and sandbox', ROOT, 'tests/tools')


def _docs(run: Runner) -> None:
    for label, top, source, target in (
            ('manual', ROOT, 'doc/source', 'doc/build/html'),
            ('API reference', TREE, 'api-ref/source', 'build/api-ref')):
        run.command(label, '-m', 'sphinx', '-q', '-W', '--keep-going', source,
                    ROOT / target, cwd=top)


def _embedded(run: Runner) -> None:
    with running('embedded', settings.Options(),
                 {'DEFAULT': NO_SLOW_CHECK}) as cloud:
        run.stestr('embedded: real agents', ROOT, 'tests/agents',
                   _WAITING_WORKERS // 2, **variables(cloud))
        # These restart the cloud's services, so they run one at a time.
        run.stestr('embedded: faults', ROOT, 'tests/faults', 1,
                   **variables(cloud))


def _functional(run: Runner) -> None:
    for name, legacy in (('convergence', False), ('legacy', True)):
        with services.provisioned() as options, running(
                name, dataclasses.replace(options, legacy=legacy),
                _FUNCTIONAL) as cloud:
            run.stestr(f'{name}: functional tests', TREE,
                       'heat_integrationtests/functional/deployments',
                       _WAITING_WORKERS, only=_BY_ENGINE if legacy else '',
                       **variables(cloud))
            if legacy:
                run.stestr('legacy: real agents', ROOT, 'tests/agents',
                           _WAITING_WORKERS // 2,
                           only='(test_updates|ClusterTest)',
                           **variables(cloud))


def _services(run: Runner) -> None:
    _functional(run)
    impatient = {'DEFAULT': {'rpc_response_timeout': 10}}
    with services.provisioned() as options, running('outages', options,
                                                    impatient) as cloud:
        run.stestr('outages', ROOT, 'tests/outages', 1, **variables(cloud))


def _postgresql(run: Runner) -> None:
    with services.provisioned(database=services.postgresql) as options:
        with running('postgresql', options, _FUNCTIONAL) as cloud:
            run.stestr('postgresql: functional tests', TREE,
                       'heat_integrationtests/functional/deployments',
                       _WAITING_WORKERS // 2, only=_ON_POSTGRESQL,
                       **variables(cloud))


def _web(run: Runner) -> None:
    # As in devstack. It gives Heat's own logs every chance to show a token.
    verbose = {'DEFAULT': {'debug': True, **NO_SLOW_CHECK}}
    with services.provisioned(engines=1) as options:
        with running('web', options, verbose) as cloud:
            with web_server.serving(cloud):
                run.stestr('uWSGI behind Apache', ROOT, 'tests/web',
                           _WAITING_WORKERS // 3, **variables(cloud))


def _stores(run: Runner) -> None:
    calm = {'DEFAULT': NO_SLOW_CHECK}
    with services.provisioned() as options:
        options = dataclasses.replace(options, swift=True, zaqar=True)
        with running('stores', options, calm) as cloud:
            run.stestr('Swift and Zaqar', ROOT, 'tests/stores',
                       _WAITING_WORKERS, only='test_(agents|signals|handles)',
                       **variables(cloud))
            run.stestr('Swift and Zaqar: outages', ROOT, 'tests/stores', 1,
                       only='test_outages', **variables(cloud))
    options = settings.Options(legacy=True, swift=True, zaqar=True)
    with running('stores-legacy', options, calm) as cloud:
        run.stestr('legacy: Swift and Zaqar', ROOT, 'tests/stores',
                   _WAITING_WORKERS, only=_STORES_BY_ENGINE,
                   **variables(cloud))


def _nova(run: Runner) -> None:
    for name, legacy in (('nova-convergence', False), ('nova-legacy', True)):
        with services.provisioned() as options:
            # The last microversion at which AWS::EC2::Instance can boot.
            options = dataclasses.replace(options, legacy=legacy, nova=True,
                                          nova_microversion='2.36')
            with running(name, options, {'DEFAULT': NO_SLOW_CHECK}) as cloud:
                run.stestr(name, ROOT, 'tests/nova', _WAITING_WORKERS // 2,
                           **variables(cloud))


_SUITES = {'lint': _lint, 'unit': _unit, 'tools': _tools, 'docs': _docs,
           'embedded': _embedded, 'services': _services, 'nova': _nova,
           'postgres': _postgresql, 'functional': _functional,
           'web': _web, 'stores': _stores}


def main() -> None:
    parser = argparse.ArgumentParser(prog='python -m tools.suites',
                                     description=__doc__)
    parser.add_argument('suites', nargs='+', choices=_SUITES)
    parser.add_argument('-k', dest='filters', action='append', default=[],
                        metavar='REGEX', help='run only the tests that match')
    args = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    os.environ['HEAT_REQUIRE_PATCHES'] = '1'
    runner = Runner(args.filters)
    for suite in args.suites:
        _SUITES[suite](runner)
    if runner.failed:
        sys.exit(f'\nFailed: {"; ".join(runner.failed)}')
    print(f'\nPassed: {", ".join(args.suites)}')


if __name__ == '__main__':
    main()
