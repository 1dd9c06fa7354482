# SPDX-License-Identifier: Apache-2.0

"""The script that enrols a machine. It holds no name or tag."""

import shlex

from heat_signals_client import api
from heat_signals_client import escaping


def output(template: str | None, url: str) -> str:
    """Return Heat's script with a URL in it, or with no script, the URL."""
    if not url.isprintable():
        raise api.Error(f'Heat gave a URL that is not valid: {url}')
    if template is None:
        return f'{url}\n'
    return escaping.printable(template).replace(
        'set -eu\n', f'set -eu\nHEAT_URL={shlex.quote(url)}\n', 1)
