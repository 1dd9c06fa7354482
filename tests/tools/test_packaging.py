# SPDX-License-Identifier: Apache-2.0

"""Each way to install gives a Heat that can take the stock one's place."""

import configparser
import importlib.metadata
import sysconfig
import tarfile
import venv

from heat_sandbox import pinned
from tests.tools import base


def _files(folder):
    return {path.relative_to(folder).as_posix(): path
            for path in folder.rglob('*')
            if path.is_file() and path.suffix != '.pyc'
            and '.dist-info/' not in str(path)}


def _distribution(folder):
    [found] = importlib.metadata.distributions(path=[str(folder)])
    return found


class PackagingTest(base.TestCase):
    def setUp(self):
        super().setUp()
        self.clone = self.copy_of_checkout()
        self.target = self.scratch / 'installed'

    def install(self, *arguments, target=None, **options):
        return self.python('-m', 'pip', 'install', '--no-deps', '--no-compile',
                           '--target', target or self.target, *arguments,
                           **options)

    def build(self, kind):
        self.python('-m', 'build', '--no-isolation', kind, self.clone)
        [built] = self.clone.glob('dist/*')
        return built

    def virtualenv(self, folder, **options):
        """Make one that also sees our dependencies, and name its Python."""
        venv.create(folder, **options)
        [site] = folder.glob('lib/*/site-packages')
        base.write(site / 'zz-dependencies.pth', sysconfig.get_path('purelib'))
        return folder / 'bin/python'

    def assertDropIn(self):
        stock = self.scratch / 'stock'
        self.install('--only-binary', ':all:',
                     f'{pinned.HEAT.name}==={pinned.HEAT.version}',
                     target=stock)
        ours, theirs = _distribution(self.target), _distribution(stock)
        setup = configparser.ConfigParser()
        setup.read(self.clone / 'setup.cfg')
        self.assertEqual(
            (theirs.name,
             f'{theirs.version}+signals.{setup["patchset"]["release"]}'),
            (ours.name, ours.version))
        self.assertEqual(set(), {*theirs.entry_points} - {*ours.entry_points})
        self.assertIn('heat-sandbox', ours.entry_points.names)
        needed, needed_by_stock = (
            {required for required in each.requires
             if 'extra ==' not in required} for each in (ours, theirs))
        self.assertEqual({'SQLAlchemy>=1.4.0'}, needed_by_stock - needed)
        self.assertEqual({'SQLAlchemy>=2.0.0', 'cachetools>=4.2.0',
                          'futurist>=2.4.0', 'jsonschema>=3.2.0',
                          'kombu>=5.2.4', 'microversion-parse>=0.2.1'},
                         needed - needed_by_stock)

        installed = _files(self.target)
        self.assertIn('etc/heat/api-paste.ini', installed)
        self.assertEqual(set(), set(_files(stock)) - set(installed))
        self.assertEqual(set(), set(_files(self.clone / 'heat_sandbox'))
                         - set(_files(self.target / 'heat_sandbox')))
        wanted = base.composed(self.clone)
        self.assertEqual([], [path for path, content in wanted.items()
                              if path.startswith('heat/')
                              and installed[path].read_bytes() != content])

    def test_clone(self):
        self.install('--no-build-isolation', self.clone)
        self.assertDropIn()

    def test_git_url_on_a_machine_with_no_cache(self):
        self.commit_all(self.clone)
        self.install(f'git+{self.clone.as_uri()}', HEAT_SDIST='',
                     XDG_CACHE_HOME=self.scratch / 'cache')
        self.assertDropIn()

    def test_sdist(self):
        ours = set(_files(self.clone))
        sdist = self.build('--sdist')
        with tarfile.open(sdist) as archive:
            packed = {member.name.partition('/')[2] for member in archive
                      if member.isfile()}
        self.assertEqual({'PKG-INFO'}, packed ^ ours,
                         'See _SDIST in tools/patchset/backend.py')
        self.install('--no-build-isolation', sdist)
        self.assertDropIn()

    def test_wheel_runs_the_demo_outside_the_checkout(self):
        wheel = self.build('--wheel')
        self.install(wheel)
        self.assertDropIn()
        # As a new user has it: Python's own pip and setuptools, and no cache.
        # The other dependencies are borrowed, since they take minutes.
        new = self.scratch / 'new'
        python = self.virtualenv(new, with_pip=True)
        self.setenv(XDG_CACHE_HOME=self.scratch / 'cache',
                    HEAT_AGENTS_SDIST=None)
        pip = (python, '-m', 'pip', 'install', '--no-compile')
        self.command(*pip, '--no-deps', '--ignore-installed', wheel)
        self.command(*pip, f'{wheel}[sandbox]')
        found = self.command(
            python, '-c', 'from heat import version; import heat_sandbox\n'
            'print(version.version_info.release_string())\n'
            'print(version.__file__, heat_sandbox.__file__)').split()
        [site] = new.glob('lib/*/site-packages')
        self.assertEqual([f'{site}/heat/version.py',
                          f'{site}/heat_sandbox/__init__.py'], found[1:])
        self.assertIn(pinned.HEAT.version, found[0])

        for program in ('os-collect-config', 'os-apply-config',
                        'os-refresh-config', 'dib-run-parts'):
            (new / 'bin' / program).symlink_to(
                f'{sysconfig.get_path("scripts")}/{program}')
        sandbox = new / 'bin/heat-sandbox'
        self.addCleanup(self.command, sandbox, 'down')
        self.assertRegex(
            self.command(sandbox, 'demo', 'standalone'),
            r'(?s)status: +COMPLETE.*stdout: +Hello, operator, from \w+ .*'
            r'status: +FAILED.*stderr: +ls: [^\n]*/no/such/disk')

    def test_an_export_is_a_source_tree_that_an_installer_can_use(self):
        source = self.scratch / 'heat'
        self.python('-m', 'tools.patchset', 'export', '--private', '--new',
                    source, cwd=self.clone)
        self.assertTrue((source / 'etc/heat/api-paste.ini').is_file())
        self.install('--no-build-isolation', source)
        self.assertTrue(_distribution(self.target).version.startswith('27.'))
        installed = _files(self.target)
        self.assertEqual([], [
            path for path, content in base.composed(self.clone).items()
            if path.startswith('heat/')
            and installed[path].read_bytes() != content])

    def test_editable_install_follows_edits(self):
        base.add_patch(self.clone, 'probe', files={'heat/probe.py': 'x = 1\n'})
        python = self.virtualenv(self.target)
        self.python('-m', 'pip', 'install', '--no-deps', '--ignore-installed',
                    '--no-build-isolation', '--prefix', self.target,
                    '--editable', self.clone)
        show = ('-c', 'from heat import probe; print(probe.x)')
        self.assertEqual('1\n', self.command(python, *show))
        base.write(self.clone / 'heat/probe.py', 'x = 22\n')
        self.assertEqual('22\n', self.command(python, *show))

    def test_wrong_hash(self):
        base.write(self.scratch / 'heat.tar.gz', 'something else')
        output = self.install('--no-build-isolation', self.clone, fails=True,
                              HEAT_SDIST=self.scratch / 'heat.tar.gz')
        self.assertIn(f'the pinned hash is {pinned.HEAT.sha256}', output)
        self.assertNotIn('Traceback', output)

    def test_patch_that_does_not_apply(self):
        base.add_patch(self.clone, 'stale', '@@ -1 +0,0 @@\n-never there\n',
                       path='heat/version.py')
        output = self.install('--no-build-isolation', self.clone, fails=True)
        self.assertIn('Cannot build heat-signals. stale.patch does not apply '
                      'to heat/version.py: line 1 ', output)
        self.assertNotIn('Traceback', output)
