# SPDX-License-Identifier: Apache-2.0

"""The composed tree: Heat's source, the patches and our files."""

from collections import abc
import contextlib
import hashlib
import json
import os
import pathlib
import shutil

from heat_sandbox import pinned
from tools.patchset import repository
from tools.patchset import scopes
from tools.patchset import series
from tools.patchset import weave

# The folders in which a file of ours must belong to a patch.
OVERLAID = ('api-ref/source', 'doc/source/deployments', 'heat',
            'heat_integrationtests', 'releasenotes/notes')

# Remembers what compose wrote, which tells an edit from an outdated file.
_STAMP = '.composed.json'


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@contextlib.contextmanager
def _explained(prefix: str) -> abc.Iterator[None]:
    try:
        yield
    except series.PatchError as error:
        raise series.PatchError(f'{prefix}: {error}.') from None


def overlaid_files(root: pathlib.Path) -> set[str]:
    return {path.relative_to(root).as_posix()
            for folder in OVERLAID for path in (root / folder).rglob('*')
            if path.is_file() and path.suffix != '.pyc'}


def heat_files(release: pinned.Source) -> dict[str, tuple[bytes, int]]:
    # The egg-info would hide our version on sys.path.
    return {path: file for path, file in release.files().items()
            if not path.startswith('openstack_heat.egg-info/')}


def folder(root: pathlib.Path) -> pathlib.Path:
    """Return where the tree of the chosen release of Heat is composed."""
    release = pinned.chosen_heat()
    return root / ('build/tree' if release == pinned.HEAT
                   else f'build/tree-{release.version}')


class PatchSet:
    """A checkout's patches, applied in memory to Heat's source."""

    def __init__(self, root: pathlib.Path) -> None:
        self.root = root
        self.patches = series.load(root)
        self.heat = heat_files(pinned.HEAT)
        self._weaves: dict[str, weave.Weave] = {}
        for position, patch in enumerate(self.patches):
            for path, diff in patch.diffs.items():
                with _explained(f'{patch.name}.patch does not apply to '
                                f'{path}'):
                    self.weave_of(path).apply(position,
                                              series.parse_hunks(diff))
            for path in patch.files:
                if not (root / path).is_file():
                    raise series.PatchError(
                        f'{patch.name}.patch lists {path}, which is missing.')
                if path in self.heat:
                    raise series.PatchError(
                        f'{patch.name}.patch lists {path}, which Heat has.')

    def weave_of(self, path: str) -> weave.Weave:
        if path not in self.heat:
            raise series.PatchError('Heat has no such file')
        if path not in self._weaves:
            self._weaves[path] = weave.Weave(path, self.heat[path][0].decode())
        return self._weaves[path]

    def content(self, path: str) -> bytes:
        if path in self._weaves:
            return self._weaves[path].text().encode()
        return self.heat[path][0]

    def applied_to(self,
                   release: pinned.Source) -> dict[str, tuple[bytes, int]]:
        """Return the files of any release, with the patches merged in."""
        files = (dict(self.heat) if release == pinned.HEAT
                 else heat_files(release))
        for path in self._weaves:
            if path not in files:
                raise series.PatchError(
                    f'Heat {release.version} has no {path}.')
            merged, conflicts = repository.merge(
                self.heat[path][0], files[path][0], self.content(path))
            if conflicts:
                raise series.PatchError(
                    f'The patches conflict with Heat {release.version} in '
                    f'{path}:\n{conflicts}')
            files[path] = merged, files[path][1]
        return files

    def show(self, name: str, context: int) -> str:
        """Return a patch as a reviewer sees it: with context and new files."""
        position = self.position(name)
        patch = self.patches[position]
        lines = [patch.message, '\n---\n']
        for path in sorted(patch.diffs):
            lines += [f'--- a/{path}\n+++ b/{path}\n',
                      *self._weaves[path].diff(position, context)]
        for path in sorted(patch.files):
            text = series.split_lines((self.root / path).read_text('utf-8'))
            if text:
                lines += [f'--- /dev/null\n+++ b/{path}\n',
                          *scopes.diff('', [], text)]
        return ''.join(lines)

    def own_files(self) -> list[str]:
        return [path for patch in self.patches for path in patch.files]

    def position(self, name: str) -> int:
        names = [patch.name for patch in self.patches]
        if name not in names:
            raise series.PatchError(f'patches/series does not list {name}.')
        return names.index(name)

    def rediff(self) -> None:
        """Bring each patch's hunks up to date with the weaves."""
        for position, patch in enumerate(self.patches):
            patch.diffs = {path: diff for path, woven in self._weaves.items()
                           if (diff := woven.diff(position))}


class Tree:
    """A folder in which Heat's files are copies and ours are links."""

    def __init__(self, patchset: PatchSet, path: pathlib.Path,
                 release: pinned.Source | None = None) -> None:
        self.patchset = patchset
        self.path = path
        self._release = release or pinned.HEAT
        stamp = path / _STAMP
        self._composed: dict[str, str] = (
            json.loads(stamp.read_text()) if stamp.exists() else {})

    def edited(self) -> list[str]:
        """List Heat's files that have been changed here."""
        return [path for path, digest in self._composed.items()
                if (self.path / path).exists()
                and _digest((self.path / path).read_bytes()) != digest]

    def unlinked(self) -> list[str]:
        """List our files that were made here, or saved over their link."""
        return sorted(path for path in overlaid_files(self.path)
                      if path not in self.patchset.heat
                      and path not in self._composed
                      and not (self.path / path).is_symlink())

    def compose(self, discard: bool = False) -> None:
        if unsaved := self.edited() + self.unlinked():
            if not discard:
                raise series.PatchError(
                    f'{self.path} has edits that are in no patch: '
                    f'{", ".join(unsaved)}. Run "refresh" to keep them, or '
                    f'"compose --discard".')
            for path in unsaved:
                (self.path / path).unlink()
        self._write()

    def refresh(self, name: str | None) -> list[str]:
        """Write edits back, and return the patches that changed."""
        patchset = self.patchset
        position = patchset.position(name) if name else None
        for path in self.edited():
            with _explained(path):
                if _digest(patchset.content(path)) != self._composed[path]:
                    raise series.PatchError(
                        'its patches have changed since it was composed; '
                        'copy it aside and run "compose --discard"')
                patchset.weave_of(path).absorb(
                    (self.path / path).read_bytes().decode(), position)
        unlinked = self.unlinked()
        if new := sorted({*unlinked, *overlaid_files(patchset.root)}
                         - set(patchset.own_files())):
            if position is None:
                raise series.PatchError(
                    f'Name the patch that brings {", ".join(new)}.')
            patchset.patches[position].files += new

        for path in unlinked:
            (patchset.root / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(self.path / path, patchset.root / path)
        patchset.rediff()
        changed = series.save(patchset.root, patchset.patches)
        self._write()
        return changed

    def _write(self) -> None:
        self._composed = {}
        files = self.patchset.applied_to(self._release)
        for path, (content, mode) in files.items():
            target = self.path / path
            if not target.exists() or target.read_bytes() != content:
                pinned.write(target, content, mode)
            self._composed[path] = _digest(content)
        (self.path / _STAMP).write_text(json.dumps(self._composed))

        links = {self.path / path: self.patchset.root / path
                 for path in [*self.patchset.own_files(), 'heat_sandbox']}
        for found in list(self.path.rglob('*')):
            if found.is_symlink() and found not in links:
                found.unlink()
        for link, target in links.items():
            if not link.is_symlink():
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(os.path.relpath(target, link.parent.resolve()))
