# SPDX-License-Identifier: Apache-2.0

"""The agent as one file, and the script that installs it on a machine."""

import functools
from importlib import resources
import io
import shlex
import zipfile

from heat import version

FILE, SCRIPT_FILE = 'agent.pyz', 'enrol.sh'

SCRIPT = """\
#!/bin/sh
# Installs Heat's agent, and starts it with systemd. Run it as root. It needs
# Python 3.9 or later. It holds a credential, so delete it afterwards.
set -eu

AGENT=${HEAT_URL:?must be a poll URL, or the URL of an enrolment token}
AGENT=${AGENT%/*/*}/agent.pyz
case $AGENT in *@*) AGENT=${AGENT%%://*}://${AGENT#*@} ;; esac
UNATTENDED=${UNATTENDED:-}
PREFIX=${PREFIX:-/opt/heat-agents}
PYTHON=${PYTHON:-python3}
export CA_BUNDLE="${CA_BUNDLE:-}"

fail() {
    echo "$*" >&2
    exit 1
}

check() {
    case $PREFIX in
        / | [!/]* | *[!A-Za-z0-9/._-]*)
            fail 'PREFIX must be an absolute path of letters, digits and /._-'
    esac
    "$PYTHON" -c 'import sys; sys.exit(sys.version_info < (3, 9))' ||
        fail 'This needs Python 3.9 or later.'
    if [ -z "$CA_BUNDLE" ] && [ -e "$PREFIX/ca.pem" ]; then
        CA_BUNDLE=$PREFIX/ca.pem
    fi
}

enrol() {
    "$PYTHON" -I - "$AGENT" "$CA_BUNDLE" > "$PREFIX/new.pyz" <<'END' || return
import http.client, os, ssl, sys, urllib.request
try:
    context = ssl.create_default_context(cafile=sys.argv[2] or None)
except OSError as error:
    sys.exit(f'Cannot use CA_BUNDLE: {error}')
try:
    sys.stdout.buffer.write(urllib.request.urlopen(
        sys.argv[1], timeout=60, context=context).read())
except (OSError, http.client.HTTPException) as error:
    print(f'Cannot fetch {sys.argv[1]}: {error}', file=sys.stderr)
    if 'CERTIFICATE_VERIFY_FAILED' in str(error):
        print('For a private authority, set CA_BUNDLE.', file=sys.stderr)
    sys.exit(os.EX_TEMPFAIL)
END
    "$PYTHON" -I "$PREFIX/new.pyz" install ${UNATTENDED:+--unattended} <<END
$HEAT_URL
END
}

start() {
    if systemctl show --property Version > /dev/null 2>&1; then
        systemctl enable "$PREFIX/heat-agents.service"
        systemctl restart heat-agents.service
        echo 'The agent has started. For its log: journalctl -u heat-agents'
    else
        echo "The agent is installed, but systemd is not running." \\
            "Start it with $PREFIX/run"
    fi
}

main() {
    check
    mkdir -p "$PREFIX"
    umask 077
    trap 'rm -f "$PREFIX/new.pyz"' EXIT
    tries=0
    until enrol; do
        # Status 75 says that Heat may yet answer.
        [ $? = 75 ] && [ "$UNATTENDED" ] && [ $tries -lt 60 ] || exit 1
        tries=$((tries + 1))
        sleep 10
    done
    start
}

# The script itself may be what is on standard input.
main < /dev/null
"""


def unattended_script(url: str) -> str:
    """Return the script for a machine that is booting."""
    variables = f'HEAT_URL={shlex.quote(url)}\nUNATTENDED=yes\n'
    return SCRIPT.replace('set -eu\n', f'set -eu\n{variables}')


@functools.cache
def bundle() -> bytes:
    """Return the agent's modules as an archive that Python can run."""
    name = version.version_info.release_string()
    sources = {
        '__main__.py': f'from heat.agent import main\nmain.main({name!r})\n',
        'heat/__init__.py': '',
        **{f'heat/agent/{each.name}': each.read_text('utf-8')
           for each in resources.files('heat.agent').iterdir()
           if each.name.endswith('.py')}}
    content = io.BytesIO()
    with zipfile.ZipFile(content, 'w') as archive:
        for path in sorted(sources):
            # With no time in it, every API process serves the same bytes.
            archive.writestr(zipfile.ZipInfo(path), sources[path],
                             zipfile.ZIP_DEFLATED)
    return content.getvalue()
