# SPDX-License-Identifier: Apache-2.0

"""The script that sets up a registered server. It holds no name or tag."""

from importlib import resources
import shlex

from heat_signals_client import api


def script(poll_url: str) -> str:
    if not poll_url.isprintable():
        raise api.Error(f'Heat gave a poll URL that is not valid: {poll_url}')
    template = resources.files(__package__).joinpath('install.sh').read_text()
    # The agent's configuration file would take "$name" for a variable.
    return template.replace('@METADATA_URL@',
                            shlex.quote(poll_url.replace('$', '$$')))
