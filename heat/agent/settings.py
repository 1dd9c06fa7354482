# SPDX-License-Identifier: Apache-2.0

"""What enrolment leaves on a machine, and the credentials made from it."""

from __future__ import annotations

import hmac
import os
import pathlib
from typing import NamedTuple

from heat.agent import files

FILE = 'agent.json'
CERTIFICATES = 'ca.pem'
SECRET = 'secret'


class Settings(NamedTuple):
    poll_url: str
    longest_pause: int | None
    reboot_command: str
    # Marks the enrolment token by which this very machine registered.
    registered_as: str | None = None

    @classmethod
    def load(cls, prefix: pathlib.Path) -> Settings | None:
        stored = files.load(prefix / FILE)
        return cls(**stored) if stored else None

    def save(self, prefix: pathlib.Path) -> None:
        files.save(prefix / FILE, self._asdict())


def _fact(path: str) -> str:
    # With this variable, one computer can play several machines.
    root = pathlib.Path(os.environ.get('HEAT_AGENT_ROOT', '/'))
    try:
        return (root / path).read_text(errors='replace').strip()
    except OSError:
        return ''


def boot() -> str:
    """Name this boot. A container's shows in when its first process began."""
    began = _fact('proc/1/stat').rpartition(')')[2].split()[19:20]
    return ' '.join([_fact('proc/sys/kernel/random/boot_id'), *began])


def make_secret(prefix: pathlib.Path) -> None:
    if not (prefix / SECRET).exists():
        files.write(prefix / SECRET, os.urandom(32))


def key(prefix: pathlib.Path, url: str) -> str:
    """Return what this machine exchanges a URL for.

    A copy of the disk, on a machine with other IDs, comes to another key.
    """
    return _derive((prefix / SECRET).read_bytes(), url,
                   _fact('etc/machine-id'),
                   _fact('sys/class/dmi/id/product_uuid'))


def session(prefix: pathlib.Path, machine_key: str) -> str:
    """Return the token for this boot, which tells even exact copies apart."""
    return _derive(machine_key.encode(), boot(), str(prefix))


def _derive(secret: bytes, *facts: str) -> str:
    return hmac.new(secret, repr(facts).encode(), 'sha256').hexdigest()
