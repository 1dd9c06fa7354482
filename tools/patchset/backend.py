# SPDX-License-Identifier: Apache-2.0

"""A PEP 517 backend: compose Heat's tree, and let Heat's own backend build it.

The frontend runs each hook in a new process, in the root of the checkout.
"""

from collections import abc
import configparser
import contextlib
import io
import os
import pathlib
import sys
import tarfile
import tempfile
from typing import Any

from heat_sandbox import pinned
from tools.patchset import series
from tools.patchset import tree

_SDIST = ('.ci', '.gitattributes', '.gitignore', '.stestr.conf', '.zuul.yaml',
          'LICENSE', 'README.rst', 'api-ref', 'client', 'constraints.txt',
          'devstack', 'doc', 'heat', 'heat_integrationtests', 'heat_sandbox',
          'patches', 'pyproject.toml', 'releasenotes', 'run', 'setup.cfg',
          'test-requirements.txt', 'tests', 'tools', 'tox.ini')
_GENERATED = ('/__pycache__', '/.stestr', '/build', '.egg-info')

Settings = dict[str, Any] | None


def _read_cfg(path: pathlib.Path) -> configparser.ConfigParser:
    parser = configparser.ConfigParser(interpolation=None)
    parser.read(path, encoding='utf-8')
    return parser


def _version(root: pathlib.Path) -> str:
    release = _read_cfg(root / 'setup.cfg')['patchset']['release']
    return f'{pinned.chosen_heat().version}+signals.{release}'


def _compose(root: pathlib.Path, path: pathlib.Path) -> None:
    try:
        tree.Tree(tree.PatchSet(root), path, pinned.chosen_heat()).compose()
    except (series.PatchError, pinned.SourceError) as error:
        sys.exit(f'Cannot build heat-signals. {error}')


@contextlib.contextmanager
def _heat_project(root: pathlib.Path) -> abc.Iterator[None]:
    """Work in a scratch tree whose setup.cfg includes our additions."""
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        _compose(root, pathlib.Path(scratch))
        merged = _read_cfg(pathlib.Path('setup.cfg'))
        ours = _read_cfg(root / 'setup.cfg')
        for section in ('files', 'entry_points', 'extras'):
            merged.read_dict({section: {
                key: merged.get(section, key, fallback='') + value
                for key, value in ours[section].items()}})
        # Heat 26 alone would run on 3.10.
        merged['metadata']['python_requires'] = '>=3.11'
        with open('setup.cfg', 'w', encoding='utf-8') as stream:
            merged.write(stream)
        # pbr would ask git for the version and for the list of data files.
        pathlib.Path('MANIFEST.in').write_text(
            'graft heat\ngraft heat_integrationtests\ngraft heat_sandbox\n'
            'global-exclude *.pyc\n')
        os.environ['PBR_VERSION'] = _version(root)
        yield


def build_wheel(wheel_directory: str, config_settings: Settings = None,
                metadata_directory: str | None = None) -> str:
    from pbr import build

    wheel_directory = os.path.abspath(wheel_directory)
    with _heat_project(pathlib.Path.cwd()):
        return str(build.build_wheel(wheel_directory, config_settings))


def build_editable(wheel_directory: str, config_settings: Settings = None,
                   metadata_directory: str | None = None) -> str:
    """Build a wheel that puts the composed tree on the path."""
    from pbr import build

    root = pathlib.Path.cwd()
    _compose(root, tree.folder(root))
    wheel_directory = os.path.abspath(wheel_directory)
    with _heat_project(root):
        # Setuptools writes a .pth file for the folder that holds packages.
        project = _read_cfg(pathlib.Path('setup.cfg'))
        project['files']['packages_root'] = os.path.relpath(tree.folder(root))
        with open('setup.cfg', 'w', encoding='utf-8') as stream:
            project.write(stream)
        return str(build.build_editable(wheel_directory,
                                        {'editable_mode': 'compat'}))


def build_sdist(sdist_directory: str, config_settings: Settings = None) -> str:
    """Pack our own files. Heat's are fetched when this is built."""
    root = pathlib.Path.cwd()
    top = f'openstack_heat-{_version(root)}'
    metadata = (f'Metadata-Version: 2.1\nName: {pinned.HEAT.name}\n'
                f'Version: {_version(root)}\n').encode()
    with tarfile.open(pathlib.Path(sdist_directory, f'{top}.tar.gz'),
                      'w:gz') as archive:
        for path in sorted(root.iterdir()):
            if path.name in _SDIST:
                archive.add(path, f'{top}/{path.name}', filter=_source_only)
        info = tarfile.TarInfo(f'{top}/PKG-INFO')
        info.size = len(metadata)
        archive.addfile(info, io.BytesIO(metadata))
    return f'{top}.tar.gz'


def _source_only(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    return None if member.name.endswith(_GENERATED) else member
