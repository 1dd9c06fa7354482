# SPDX-License-Identifier: Apache-2.0

"""The plugin's phases, on Heat's real tree with stand-ins for devstack."""

import configparser
import pathlib
import shutil
import sys

import yaml

from heat.common import config
from heat_sandbox import pinned
from tests.tools import base
from tools.patchset import series
from tools import suites

_STAND_IN = pathlib.Path(__file__).with_name('devstack_stand_in.sh')
_STACK = ('stack pre-install', 'stack install', 'stack post-config',
          'stack extra', 'stack test-config')


class PluginTest(base.TestCase):
    def setUp(self):
        super().setUp()
        self.plugin = self.copy_of_checkout()
        self.heat = self.scratch / 'heat'
        shutil.copytree(pinned.HEAT.unpacked() / 'devstack',
                        self.heat / 'devstack')
        self.ini = self.scratch / 'ini'
        self.ini.mkdir()
        self.advice = self.plugin / 'doc/source/deployments/examples'

    def clone_heat(self):
        shutil.copytree(pinned.HEAT.unpacked(), self.heat, dirs_exist_ok=True,
                        ignore=shutil.ignore_patterns('__pycache__'))
        self.commit_all(self.heat)
        self.git(self.heat, 'checkout', '--detach')  # as devstack leaves it

    def devstack(self, *phases, **local_conf):
        return self.command('bash', _STAND_IN, *phases, **{
            'DEST': self.scratch, 'PYTHON': sys.executable,
            'DEVSTACK_PLUGINS': ',heat,octavia,heat-signals',
            'ENABLED_SERVICES': 'h-api,h-eng,tempest',
            'SERVICE_HOST': 'cloud.invalid', 'TEMPEST_CONFIG': 'tempest.conf',
            'GIT_AUTHOR_NAME': '', 'GIT_COMMITTER_NAME': '', **local_conf})

    def options(self, files='*.conf'):
        return {path.name: path.read_text().strip()
                for path in self.ini.glob(f'{files}.*')}

    def test_stack_twice(self):
        self.clone_heat()
        base.add_patch(self.plugin, 'a-secret', files={'heat/secret.py': ''},
                       private=True)
        for _ in range(2):
            output = self.devstack(*_STACK, 'unstack', 'clean')
            self.assertIn(f'pip installs {self.plugin}/client\n', output)
            self.assertEqual(
                str(1 + len(series.load(self.plugin))),
                self.git(self.heat, 'rev-list', '--count', 'HEAD'))
            self.assertEqual('', self.git(self.heat, 'status', '--porcelain'))
            self.assertEqual({
                'heat.conf.capability_urls.api_url':
                    'http://cloud.invalid/heat-api/v1',
                'heat.conf.capability_urls.enabled': 'True',
                'tempest.conf.heat_plugin.convergence_engine_enabled': 'True',
            }, self.options())
        wanted = base.composed(self.plugin)
        self.assertEqual([], [path for path, content in wanted.items()
                              if (self.heat / path).read_bytes() != content])

    def test_only_core(self):
        self.clone_heat()
        output = self.devstack(*_STACK[:3], HEAT_SIGNALS_ONLY_CORE='yes')
        self.assertNotIn('pip installs', output)
        self.assertEqual({}, self.options())
        self.assertEqual(
            [patch.message.partition('\n')[0]
             for patch in series.load(self.plugin)
             if patch.topic.name == 'core'],
            self.git(self.heat, 'log', '--reverse',
                     '--format=%s').splitlines()[1:])

    def test_conflict_stops_before_anything_is_installed(self):
        self.clone_heat()
        base.add_patch(self.plugin, 'clash', files={'heat/clash.py': 'a\n'})
        base.write(self.heat / 'heat/clash.py', 'b\n')
        self.commit_all(self.heat)
        before = self.git(self.heat, 'rev-parse', 'HEAD')
        output = self.devstack(*_STACK, fails=True)
        self.assertIn('clash.patch conflicts in heat/clash.py', output)
        self.assertNotIn('pip installs', output)
        self.assertEqual(before, self.git(self.heat, 'rev-parse', 'HEAD'))

    def test_local_conf(self):
        base.write(self.ini / 'heat.conf.DEFAULT.convergence_engine', 'false')
        self.devstack(*_STACK[2:], HEAT_SIGNALS_CAPABILITY_URLS='no',
                      HEAT_SIGNALS_API_URL='https://heat.invalid/v1')
        self.assertEqual({
            'heat.conf.DEFAULT.convergence_engine': 'false',
            'heat.conf.capability_urls.api_url': 'https://heat.invalid/v1',
            'heat.conf.capability_urls.enabled': 'False',
            'tempest.conf.heat_plugin.convergence_engine_enabled': 'false',
        }, self.options())

    def test_web_servers_take_the_advised_log_settings(self):
        self.assertIn('Apache enables heat-signals\nApache restarts\n',
                      self.devstack('stack post-config'))
        self.assertEqual((self.advice / 'apache-logs.conf').read_text(),
                         (self.scratch / 'heat-signals.conf').read_text())
        self.assertEqual({
            f'{api}-uwsgi.ini.uwsgi.ini': str(self.advice / 'uwsgi-logs.ini')
            for api in ('heat-api', 'heat-api-cfn')}, self.options('*.ini'))
        self.assertIn('Apache disables heat-signals', self.devstack('clean'))

    def test_without_tempest(self):
        self.devstack('stack test-config', ENABLED_SERVICES='h-api')
        self.assertEqual({}, self.options())

    def test_without_heats_services(self):
        self.assertEqual('', self.devstack(*_STACK, ENABLED_SERVICES='key'))
        self.assertEqual({}, self.options())

    def test_must_be_enabled_after_heat(self):
        for plugins in (',heat-signals', ',heat-signals,heat'):
            self.assertIn('after it heat-signals',
                          self.devstack(DEVSTACK_PLUGINS=plugins, fails=True))
        self.assertEqual(
            '', self.devstack(DEVSTACK_PLUGINS=',heat,heat-signals'))


class ScriptsTest(base.TestCase):
    def test_shellcheck(self):
        self.assertEqual('', self.command(
            pathlib.Path(sys.executable).with_name('shellcheck'),
            'devstack/plugin.sh', 'devstack/settings', 'run', '.ci/run',
            _STAND_IN, cwd=base.ROOT))


def _zuul(root, kind):
    return [item[kind] for item
            in yaml.safe_load((root / '.zuul.yaml').read_text())
            if kind in item]


class ZuulTest(base.TestCase):
    def setUp(self):
        super().setUp()
        self.jobs = _zuul(base.ROOT, 'job')

    def test_parents(self):
        known = {job['name'] for job
                 in self.jobs + _zuul(pinned.HEAT.unpacked(), 'job')}
        # These two are in openstack/openstack-zuul-jobs.
        self.assertEqual({'openstack-tox', 'openstack-tox-docs'},
                         {job['parent'] for job in self.jobs} - known)

    def test_every_job_runs(self):
        [project] = _zuul(base.ROOT, 'project')
        for pipeline in ('check', 'gate'):
            self.assertEqual(
                [job['name'] for job in self.jobs if not job.get('abstract')],
                project[pipeline]['jobs'])

    def test_jobs_cover_the_test_command(self):
        tox = configparser.ConfigParser(interpolation=None)
        tox.read(base.ROOT / 'tox.ini')
        suites = tox['testenv:test']['commands'].partition('{posargs:')[2]
        self.assertCountEqual(suites.rstrip('}').split(), [
            suite for job in self.jobs for suite
            in job['vars'].get('tox_extra_args', '').split()[2:]])

    def test_devstack_jobs_set_real_options_as_the_test_clouds_do(self):
        known = {option.name for group, options in config.list_opts()
                 if group is None for option in options}
        for job in self.jobs:
            if 'devstack_plugins' in job['vars']:
                phases = job['vars']['devstack_local_conf']
                given = phases['post-config']['$HEAT_CONF']['DEFAULT']
                self.assertEqual(set(), given.keys() - known)
                self.assertLessEqual(suites.NO_SLOW_CHECK.items(),
                                     given.items())

    def test_branch_is_that_of_the_pinned_heat(self):
        heat_tox = (pinned.HEAT.unpacked() / 'tox.ini').read_text()
        [branch] = {job['override-checkout'] for job in self.jobs
                    if 'devstack_plugins' in job['vars']}
        self.assertIn(branch.replace('stable', 'constraints/upper'), heat_tox)
