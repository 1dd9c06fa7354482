# SPDX-License-Identifier: Apache-2.0

"""Run the functional tests on stock Heat and on ours, and compare.

They are Heat's own, heat-tempest-plugin's and ours, on a sandbox with Nova.
Results are kept in build/tempest, so one side can be run again alone.
"""

import argparse
import collections
import dataclasses
import io
import json
import os
import re
import signal
import subprocess
import sys
from typing import Any

import subunit
import testtools

from heat_sandbox import cloud as sandbox_cloud
from heat_sandbox import pinned
from tools import services
from tools import suites

_FOLDER = suites.ROOT / 'build/tempest'
_OURS = r'heat_integrationtests\.functional\.deployments\.'

_HEAT_CONF = {'DEFAULT': {**suites.NO_SLOW_CHECK,
                          # As Heat's own devstack job sets them.
                          'enable_stack_adopt': True,
                          'enable_stack_abandon': True,
                          'hidden_stack_tags': 'hidden'}}

_SKIPPED = (
    # They need more of Neutron than its stand-in has.
    'ExtraRouteSetTest', 'UpdatePortTest', 'UpdateSubnetTest',
    'UpdateTrunkTest', 'CreateServerTest', 'UpdateServerNetworksTest',
    'TestTranslation.test_create_update_subnet_old_network',
    'TestTranslation.test_create_update_translation_with_get_attr',
    # It needs Cinder.
    'UpdateStackTest.test_stack_update_flavor_volume',
    # It needs a guest that boots.
    'OSWaitCondition',
    # Heat's own job skips it too.
    'NotificationTest',
)

# The steps of one gabbi file must run in order, in one worker.
_GROUPS = r'heat_tempest_plugin\.tests\.api\.test_heat_api[._][^_]+'

# Each test's id, and "success", "skip" or "fail".
Results = dict[str, str]


def _variables(cloud: sandbox_cloud.Cloud) -> dict[str, str]:
    options = cloud.settings.options
    chosen = {
        **suites.variables(cloud),
        'PYTHON': sys.executable,
        'PATH': os.pathsep.join([os.path.dirname(sys.executable), os.defpath]),
        # oslo.config takes these over tempest.conf.
        'OS_SERVICE_AVAILABLE__NEUTRON': True,
        'OS_HEAT_PLUGIN__HIDDEN_STACK_TAG': 'hidden',
        'OS_HEAT_PLUGIN__BUILD_TIMEOUT': 300,
        'OS_HEAT_PLUGIN__SKIP_FUNCTIONAL_TEST_LIST': ','.join(_SKIPPED),
        # All of them need real networks, or log in to a guest.
        'OS_HEAT_PLUGIN__SKIP_SCENARIO_TESTS': True,
        # One test runs heat-manage.
        'OS_DATABASE__CONNECTION': options.database,
        **({'PYTHONPATH': pinned.HEAT.unpacked()} if options.stock else {}),
    }
    return os.environ | {name: str(each) for name, each in chosen.items()}


def _stestr(cloud: sandbox_cloud.Cloud, filters: list[str], workers: int,
            log: io.TextIOBase) -> Results:
    results: Results = {}

    def record(test: Any) -> None:
        status = test['status']
        if status == 'exists':
            return
        if status not in ('success', 'skip'):
            status = 'fail'
            print(f'  failed: {test["id"]}', flush=True)
            detail = test['details'].get('traceback')
            print(test['id'], detail.as_text() if detail else '', sep='\n',
                  file=log, flush=True)
        results[test['id']] = status

    collector = testtools.StreamToDict(record)
    collector.startTestRun()
    with subprocess.Popen(
            [sys.executable, '-m', 'stestr', '--test-path',
             'heat_integrationtests', '--group-regex', _GROUPS, 'run',
             '--subunit', '--concurrency', str(workers), *filters,
             *['--exclude-regex', _OURS] * cloud.settings.options.stock],
            cwd=suites.TREE, env=_variables(cloud),
            stdout=subprocess.PIPE) as stestr:
        subunit.ByteStreamToStreamResult(
            stestr.stdout, non_subunit_name='stdout').run(collector)
    collector.stopTestRun()
    return results


def _run(side: str, args: argparse.Namespace) -> Results:
    print(f'{side}: running; tracebacks go to {_FOLDER / side}.log',
          flush=True)
    with (services.provisioned() as options,
          suites.running(f'tempest-{side}', dataclasses.replace(
              options, nova=True, stock=side == 'stock'), _HEAT_CONF) as cloud,
          (_FOLDER / f'{side}.log').open('w') as log):
        results = _stestr(cloud, args.filters, args.workers, log)
        # Tests share a project, and one purges the others' deleted stacks.
        if failed := [name for name in results if results[name] == 'fail']:
            print(f'{side}: running the {len(failed)} that failed once more',
                  flush=True)
            results |= _stestr(cloud, [f'^{re.escape(name)}$'
                                       for name in failed], 3, log)
    if not results:
        sys.exit('No test was run.')
    return results


def _load(side: str) -> Results:
    path = _FOLDER / f'{side}.json'
    return json.loads(path.read_text()) if path.exists() else {}


def main() -> None:
    parser = argparse.ArgumentParser(prog='python -m tools.tempest',
                                     description=__doc__)
    parser.add_argument('--side', choices=('stock', 'ours', 'neither'),
                        help='run only this side (default: both)')
    parser.add_argument('--workers', type=int, default=12, metavar='N',
                        help='how many tests run at once (%(default)s)')
    parser.add_argument('-k', dest='filters', action='append', default=[],
                        metavar='REGEX', help='run only the tests that match, '
                        'and keep the earlier results of the others')
    args = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    _FOLDER.mkdir(parents=True, exist_ok=True)
    for side in ('stock', 'ours'):
        if args.side in (None, side):
            results = (_load(side) if args.filters else {}) | _run(side, args)
            (_FOLDER / f'{side}.json').write_text(
                json.dumps(results, indent=2, sort_keys=True))

    stock, ours = _load('stock'), _load('ours')
    for side, results in (('stock', stock), ('ours', ours)):
        counts = collections.Counter(results.values())
        print(f'{side}: {counts["success"]} passed, {counts["fail"]} failed, '
              f'{counts["skip"]} skipped' if results else f'{side}: not run')
    if not (stock and ours):
        if args.side != 'stock':
            sys.exit('A comparison needs the results of both sides.')
        return
    # Our own tests are not run on stock, but must not fail on ours.
    worse = [name for name in sorted({*stock, *ours})
             if stock.get(name) == 'success' != ours.get(name)
             or ours.get(name) == 'fail' != stock.get(name)]
    for name in worse:
        print(f'{name}: {stock.get(name, "not run")} on stock, '
              f'{ours.get(name, "not run")} on ours')
    if worse:
        sys.exit(f'{len(worse)} tests did worse on ours.')
    print('Every test that passes on stock passes on ours.')


if __name__ == '__main__':
    main()
