# SPDX-License-Identifier: Apache-2.0

"""The series as git commits, one for each patch."""

from collections import abc
import dataclasses
import hashlib
import pathlib
import re
import shutil

from heat_sandbox import pinned
from tools.patchset import repository
from tools.patchset import rules
from tools.patchset import series
from tools.patchset import topics
from tools.patchset import tree

# Where the last export began and ended, so that the next can replace it.
_BASE, _TIP = 'refs/heat-signals/base', 'refs/heat-signals/tip'

_CHANGE_ID = re.compile(r'(?m)^Change-Id: (I[0-9a-f]{40})$')
_TRAILER = re.compile(r'[A-Za-z][A-Za-z0-9-]*: \S.*')


@dataclasses.dataclass(frozen=True)
class Options:
    private: bool = False
    # These two speak for the person who submits, so neither has a default.
    signoff: bool = False
    trailers: abc.Sequence[str] = ()
    # The topics or patches to export, if not all.
    only: abc.Sequence[str] = ()

    def __post_init__(self) -> None:
        for trailer in self.trailers:
            if not _TRAILER.fullmatch(trailer):
                raise series.PatchError(
                    f'{trailer!r} is not a trailer of the form "Key: value".')


def change_id(patch: series.Patch) -> str:
    """Return the id in the message, or else one that follows the name."""
    if written := _CHANGE_ID.search(patch.message):
        return written[1]
    digest = hashlib.sha256(f'heat-signals {patch.name}'.encode())
    return f'I{digest.hexdigest()[:40]}'


def new_repository(folder: pathlib.Path,
                   release: pinned.Source) -> repository.Repository:
    for path, (content, mode) in tree.heat_files(release).items():
        pinned.write(folder / path, content, mode)
    git = repository.Repository(folder)
    git.run('init', '--quiet')
    git.run('-c', 'core.autocrlf=false', 'add', '--all', '--force')
    git.run('update-ref', 'HEAD', git.ask(
        'commit-tree', git.ask('write-tree'), '-m',
        f'Import {release.name} {release.version}'))
    git.run('update-ref', f'refs/tags/{release.version}', 'HEAD')
    return git


def to_new(patchset: tree.PatchSet, folder: pathlib.Path,
           options: Options) -> dict[str, str]:
    """Make a repository of the chosen release, and export onto it."""
    if folder.exists():
        raise series.PatchError(f'{folder} exists. Name a new folder.')
    try:
        new_repository(folder, pinned.chosen_heat())
        return onto(patchset, folder, options)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise


def to_folder(patchset: tree.PatchSet, folder: pathlib.Path,
              options: Options) -> None:
    """Write the files that an export onto the pinned release ends with."""
    positions = selected(patchset, options)
    files = dict(patchset.heat)
    for patch in (patchset.patches[position] for position in positions):
        for path in patch.files:
            ours = patchset.root / path
            files[path] = ours.read_bytes(), ours.stat().st_mode
        for path in patch.diffs:
            text = patchset.weave_of(path).text_with(positions)
            files[path] = text.encode(), files[path][1]
    shutil.rmtree(folder, ignore_errors=True)
    for path, (content, mode) in files.items():
        pinned.write(folder / path, content, mode)


def selected(patchset: tree.PatchSet, options: Options) -> list[int]:
    """Return the positions of the patches to export."""
    allowed = [position for position, patch in enumerate(patchset.patches)
               if options.private or not patch.private]
    if not options.only:
        return allowed
    wanted = {position for name in options.only
              for position in topics.members(patchset, name)} & {*allowed}
    if not wanted:
        raise series.PatchError('That is private, so it needs --private.')
    return [position for position in topics.with_needs(patchset, wanted)
            if position in allowed]


def onto(patchset: tree.PatchSet, checkout: pathlib.Path,
         options: Options) -> dict[str, str]:
    """Commit the patches that a checkout lacks; map each to its commit."""
    if not options.private and (problems := [*rules.private_lines(patchset)]):
        raise series.PatchError('\n'.join(problems))
    git = repository.Repository(checkout)
    if not ((checkout / '.git').exists()
            and git.file('HEAD', 'heat/__init__.py')):
        raise series.PatchError(f'{checkout} is not a git checkout of Heat.')
    base = git.ask('rev-parse', 'HEAD')
    if base == git.ref(_TIP):
        base = git.ref(_BASE)
    commits = commit_each(patchset, selected(patchset, options), git, base,
                          options)
    tip = [base, *commits.values()][-1]
    git.move_to(tip)
    git.run('update-ref', _BASE, base)
    git.run('update-ref', _TIP, tip)
    return commits


def commit_each(patchset: tree.PatchSet, positions: list[int],
                git: repository.Repository, base: str,
                options: Options) -> dict[str, str]:
    """Store a chain of commits on top of `base`, and move no branch."""
    present = set(_CHANGE_ID.findall(git.ask('log', '--format=%B', base)))
    # A change that Heat has merged is in the files, whatever its topic.
    applied = [position for position, patch in enumerate(patchset.patches)
               if change_id(patch) in present]
    tip, commits = base, {}
    for position in positions:
        if position not in applied:
            patch = patchset.patches[position]
            applied.append(position)
            files = _files(patchset, applied, git, tip)
            tip = git.commit(tip, files, _message(patch, git, options))
            commits[patch.name] = tip
    return commits


def _files(patchset: tree.PatchSet, applied: list[int],
           git: repository.Repository, parent: str) -> repository.Files:
    """Merge the last of the applied patches into the parent's files."""
    patch = patchset.patches[applied[-1]]

    def conflict(path: str, detail: str) -> series.PatchError:
        return series.PatchError(
            f'{patch.name}.patch conflicts in {path}, so {git.path} is '
            f'unchanged.\n{detail}')

    files = {}
    for path in patch.files:
        ours = patchset.root / path
        files[path] = ours.read_bytes(), ours.stat().st_mode
        if (found := git.file(parent, path)) and found[0] != files[path][0]:
            raise conflict(path, 'The checkout has a file of that name.')
    for path in patch.diffs:
        if not (found := git.file(parent, path)):
            raise conflict(path, 'The checkout has no such file.')
        woven = patchset.weave_of(path)
        merged, conflicts = repository.merge(
            woven.text_with(applied[:-1]).encode(), found[0],
            woven.text_with(applied).encode())
        if conflicts:
            raise conflict(path, conflicts)
        files[path] = merged, found[1]
    return files


def _message(patch: series.Patch, git: repository.Repository,
             options: Options) -> str:
    trailers = [*options.trailers, f'Change-Id: {change_id(patch)}']
    if options.signoff:
        person = git.ask('var', 'GIT_COMMITTER_IDENT').rsplit(' ', 2)[0]
        trailers.append(f'Signed-off-by: {person}')
    return git.run(
        'interpret-trailers', '--if-exists=addIfDifferent', '--where=end',
        *(f'--trailer={trailer}' for trailer in trailers),
        stdin=f'{patch.message.strip()}\n'.encode()).decode()
