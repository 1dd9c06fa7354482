# SPDX-License-Identifier: Apache-2.0

"""A git repository, changed so that a failure leaves it as it was."""

from collections import abc
import os
import pathlib
import re
import subprocess
import tempfile

from tools.patchset import series

# For each path, the content and the mode.
Files = abc.Mapping[str, tuple[bytes, int]]

_CONFLICT = re.compile(rb'(?ms)^<{7} .*?^>{7} [^\n]*')
_IMPORTS = rb'((?:from heat[\w.]* import \w+(?: as \w+)?\n)+)'
# Git reports a conflict where both sides add imports at one place.
_ADDED_IMPORTS = re.compile(
    rb'(?m)^<{7} .*\n%b\|{7} .*\n={7}\n%b>{7} .*\n' % (_IMPORTS, _IMPORTS))


class Repository:
    def __init__(self, path: pathlib.Path) -> None:
        self.path = path.resolve()

    def run(self, *arguments: str, stdin: bytes = b'', worst: int = 0,
            index: str = '') -> bytes:
        """Run git, which may exit with a status of up to `worst`."""
        env = {'GIT_INDEX_FILE': index} if index else {}
        try:
            git = subprocess.run(
                ['git', '-C', self.path, *arguments], input=stdin,
                capture_output=True, env={**os.environ, **env})
        except FileNotFoundError:
            raise series.PatchError('This needs git.') from None
        if not 0 <= git.returncode <= worst:
            raise series.PatchError(
                f'git {arguments[0]} failed in {self.path}:\n'
                f'{git.stderr.decode(errors="replace").strip()}')
        return git.stdout

    def ask(self, *arguments: str, stdin: bytes = b'', index: str = '') -> str:
        answer = self.run(*arguments, stdin=stdin, index=index)
        return answer.decode(errors='replace').strip()

    def ref(self, name: str) -> str:
        """Return the commit that a ref names, or '' if there is none."""
        return self.ask('for-each-ref', '--format=%(objectname)', name)

    def file(self, commit: str, path: str) -> tuple[bytes, int] | None:
        if not (entry := self.ask('ls-tree', commit, '--', path)):
            return None
        mode, _, blob = entry.split()[:3]
        return self.run('cat-file', 'blob', blob), int(mode, 8)

    def commit(self, parent: str, files: Files, message: str) -> str:
        """Store a commit, touching no ref, index or working file."""
        with tempfile.TemporaryDirectory() as scratch:
            index = os.path.join(scratch, 'index')
            self.run('read-tree', parent, index=index)
            for path, (content, mode) in files.items():
                blob = self.ask('hash-object', '-w', '--stdin', stdin=content)
                kind = '100755' if mode & 0o100 else '100644'
                self.run('update-index', '--add', '--cacheinfo', kind, blob,
                         path, index=index)
            tree = self.ask('write-tree', index=index)
        return self.ask('commit-tree', '-p', parent, tree,
                        stdin=message.encode())

    def move_to(self, commit: str) -> None:
        """Move the current branch, unless that would lose a local edit."""
        branch = self.ask('branch', '--show-current')
        self.run('checkout', '--quiet',
                 *(('-B', branch) if branch else ('--detach',)), commit)


def merge(base: bytes, checkout: bytes, patched: bytes) -> tuple[bytes, str]:
    """Return the three-way merge of a file, and any conflicts in it."""
    if base == checkout:
        return patched, ''
    versions = {'checkout': checkout, 'pinned': base, 'patch': patched}
    with tempfile.TemporaryDirectory() as scratch:
        for name, content in versions.items():
            pathlib.Path(scratch, name).write_bytes(content)
        merged = Repository(pathlib.Path(scratch)).run(
            'merge-file', '--stdout', '--diff3', *versions, worst=127)
    merged = _ADDED_IMPORTS.sub(_in_order, merged)
    return merged, b'\n'.join(
        _CONFLICT.findall(merged)).decode(errors='replace')


def _in_order(imports: re.Match[bytes]) -> bytes:
    lines = set((imports[1] + imports[2]).splitlines(keepends=True))
    return b''.join(
        sorted(lines, key=lambda line: line.replace(b' import ', b'.')))
