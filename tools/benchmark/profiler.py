# SPDX-License-Identifier: Apache-2.0

"""Sample a process with py-spy while a figure is taken."""

import collections
from collections import abc
import contextlib
import pathlib
import signal
import subprocess
import sys

from heat_sandbox import processes


@contextlib.contextmanager
def sampling(process: processes.Process,
             output: pathlib.Path) -> abc.Iterator[None]:
    """Write collapsed stacks, which flame graph tools read, and a summary."""
    leader = process.leader()
    if not leader:
        yield
        return
    output.parent.mkdir(parents=True, exist_ok=True)
    output.unlink(missing_ok=True)
    with subprocess.Popen(
            [pathlib.Path(sys.executable).with_name('py-spy'), 'record',
             '--pid', str(leader.pid), '--gil', '--nonblocking', '--function',
             '--rate', '200', '--format', 'raw', '--output', output],
            stdout=subprocess.DEVNULL) as spy:
        try:
            yield
        finally:
            spy.send_signal(signal.SIGINT)
    if output.exists():
        output.with_suffix('.txt').write_text(_summary(output.read_text()))


def _summary(collapsed: str) -> str:
    within: collections.Counter[str] = collections.Counter()
    own: collections.Counter[str] = collections.Counter()
    for line in collapsed.splitlines():
        stack, _, samples = line.rpartition(' ')
        frames = stack.split(';')
        own[frames[-1]] += int(samples)
        within.update(dict.fromkeys(frames, int(samples)))
    total = own.total()
    return f'{total} samples\nwithin    own\n' + ''.join(
        f'{samples / total:6.1%} {own[frame] / total:6.1%}  {frame}\n'
        for frame, samples in within.most_common(200))
