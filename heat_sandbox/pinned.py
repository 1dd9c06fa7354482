# SPDX-License-Identifier: Apache-2.0

"""Source distributions that are pinned by hash and obtained through pip.

The build backend imports this module, so it needs only the standard library.
"""

import dataclasses
import hashlib
import os
import pathlib
import subprocess
import sys
import tarfile
import tempfile


class SourceError(Exception):
    """A pinned source is missing, or is not the one that was pinned."""


def cache() -> pathlib.Path:
    base = os.environ.get('XDG_CACHE_HOME') or pathlib.Path.home() / '.cache'
    path = pathlib.Path(base, 'heat-signals')
    path.mkdir(parents=True, exist_ok=True)
    return path


@dataclasses.dataclass(frozen=True)
class Source:
    name: str
    version: str
    sha256: str
    # Names a local copy of the archive, for a machine with no index.
    variable: str

    def archive(self) -> pathlib.Path:
        """Return the verified archive, downloading it the first time."""
        if local_copy := os.environ.get(self.variable):
            path = pathlib.Path(local_copy)
        else:
            path = cache() / f'{self.name}-{self.version}.tar.gz'
            if not path.exists():
                self._download(path)
        try:
            found = hashlib.sha256(path.read_bytes()).hexdigest()
        except OSError as error:
            raise SourceError(f'Cannot read {path}: {error.strerror}')
        if found != self.sha256:
            raise SourceError(
                f'{path} is not {self.name} {self.version}: its SHA-256 is '
                f'{found}, and the pinned hash is {self.sha256}.')
        return path

    def files(self) -> dict[str, tuple[bytes, int]]:
        """Map the path of each file to its content and its mode."""
        files = {}
        with tarfile.open(self.archive()) as archive:
            for member in archive:
                if member.isfile() and (stream := archive.extractfile(member)):
                    path = member.name.partition('/')[2]
                    files[path] = stream.read(), member.mode
        return files

    def unpacked(self) -> pathlib.Path:
        """Return a shared, unmodified copy of the source tree."""
        tree = cache() / f'{self.name}-{self.sha256[:12]}'
        if not tree.exists():
            with tempfile.TemporaryDirectory(dir=cache()) as scratch:
                partial = pathlib.Path(scratch, 'tree')
                for path, (content, mode) in self.files().items():
                    write(partial / path, content, mode)
                try:
                    partial.rename(tree)
                except OSError:
                    if not tree.exists():  # else another process was first
                        raise
        return tree

    def _download(self, target: pathlib.Path) -> None:
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            # pip runs the archive's setup.py, so it checks the hash first.
            # That needs setuptools 70.1, the first with its own bdist_wheel.
            # '===' keeps it from taking our own 27.0.1+signals.N.
            wanted = pathlib.Path(scratch, 'wanted.txt')
            wanted.write_text(
                f'{self.name}==={self.version} --hash=sha256:{self.sha256}\n')
            pip = subprocess.run(
                [sys.executable, '-m', 'pip', 'download', '--quiet',
                 '--no-deps', '--no-build-isolation', '--no-binary', self.name,
                 '--dest', scratch, '--requirement', str(wanted)],
                cwd=scratch, capture_output=True, text=True,
                # Inside a build, these would name our backend as Heat's.
                env={name: value for name, value in os.environ.items()
                     if not name.startswith(('PEP517_', '_PYPROJECT_HOOKS'))})
            if pip.returncode:
                raise SourceError(
                    f'pip could not get {self.name} {self.version} with '
                    f'SHA-256 {self.sha256}. To use a copy that you have, '
                    f'put its path in {self.variable}.\n{pip.stderr}')
            next(pathlib.Path(scratch).glob('*.tar.gz')).replace(target)


def write(path: pathlib.Path, content: bytes, mode: int) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    path.chmod(0o755 if mode & 0o100 else 0o644)


HEAT = Source(
    'openstack-heat', '27.0.1',
    '65eac7175938a3f38e7e4990ebf52aa8641a1d52f4190ea795c5872d014154b6',
    'HEAT_SDIST')

# The release before, into which the patches are merged on request.
HEAT_26 = Source(
    'openstack-heat', '26.0.2',
    '37452efa0d87e71de53c7afe8228cf936c91e8791d9fed724ebcd421be987f91',
    'HEAT_26_SDIST')

# The heat-agents wheel holds none of the scripts that a guest runs.
AGENTS = Source(
    'heat-agents', '13.0.0',
    '346099c6e9f16bd5e68913b825013acdd97b6743a1764ebcfc08d6528cefa9d6',
    'HEAT_AGENTS_SDIST')


def chosen_heat() -> Source:
    """Return the release of Heat to build on, which HEAT_RELEASE may name."""
    releases = {release.version: release for release in (HEAT, HEAT_26)}
    version = os.environ.get('HEAT_RELEASE') or HEAT.version
    if version not in releases:
        raise SourceError(f'HEAT_RELEASE is {version!r}, and must be '
                          f'{" or ".join(releases)}.')
    return releases[version]
