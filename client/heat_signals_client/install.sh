#!/bin/sh
# Installs the stock Heat agents for one server, and starts them with systemd.
# Run it as root. It needs Python 3.10 or later with venv, bash, and a package
# index. It holds the server's credential, so delete it afterwards.
set -eu

METADATA_URL=@METADATA_URL@
PREFIX=${PREFIX:-/opt/heat-agents}
PYTHON=${PYTHON:-python3}
POLL_SECONDS=${POLL_SECONDS:-10}

fail() {
    echo "$*" >&2
    exit 1
}

check() {
    case $PREFIX in
        / | [!/]* | *[!A-Za-z0-9/._-]*)
            fail 'PREFIX must be an absolute path of letters, digits and /._-'
    esac
    case $POLL_SECONDS in
        0* | *[!0-9]*) fail 'POLL_SECONDS must be a positive whole number.'
    esac
    "$PYTHON" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 10))' ||
        fail 'This needs Python 3.10 or later, with venv (python3-venv).'
}

install_agents() {
    "$PYTHON" -m venv venv
    venv/bin/pip install --quiet --no-compile dib-utils==0.0.11 \
        os-apply-config==14.1.0 os-collect-config==14.1.0 \
        os-refresh-config==14.1.0
    # The wheel of heat-agents holds none of its scripts.
    echo 'heat-agents==13.0.0 --hash=sha256:346099c6e9f16bd5e68913b825013acdd97b6743a1764ebcfc08d6528cefa9d6' \
        > source/wanted.txt
    venv/bin/pip download --quiet --no-deps --no-binary heat-agents \
        --dest source --requirement source/wanted.txt
    tar -xzf source/heat?agents-13.0.0.tar.gz -C source --strip-components 1 \
        --no-same-owner
}

program() {
    printf '#!/bin/sh\nexec %s "$@"\n' "$2" > "$1"
    chmod u+x "$1"
}

configure() {
    python="$PREFIX/venv/bin/python $PREFIX/source"
    printf '{{deployments}}' > templates/heat-config
    program refresh/configure.d/20-os-apply-config \
        "$PREFIX/venv/bin/os-apply-config -t $PREFIX/templates -o $PREFIX/state --fallback-metadata"
    program refresh/configure.d/55-heat-config \
        "$python/heat-config/os-refresh-config/configure.d/55-heat-config"
    program refresh/configure.d/56-resend \
        "$PREFIX/venv/bin/python $PREFIX/resend.py"
    program hooks/script "$python/heat-config-script/install.d/hook-script.py"
    program bin/heat-config-notify "$python/heat-config/bin/heat-config-notify"
    program bin/dib-run-parts "$PREFIX/venv/bin/dib-run-parts"

    cat > resend.py <<'END'
"""Send a result again if its run has a new URL, as it has after a rekey."""
import json, os, pathlib, subprocess

def url(config):
    return [i['value'] for i in config['inputs'] if i['name'] == 'deploy_signal_id']

deployed = pathlib.Path(os.environ['HEAT_CONFIG_DEPLOYED'])
listed = pathlib.Path(os.environ['HEAT_SHELL_CONFIG']).read_text()
for config in json.loads(listed or '[]'):
    ran, result = (deployed / (config['id'] + end) for end in ('.json', '.notify.json'))
    if result.exists() and url(config) != url(json.loads(ran.read_text())):
        ran.write_text(json.dumps(config))
        subprocess.run(['heat-config-notify', ran], input=result.read_bytes())
END

    cat > collect.conf <<END
[DEFAULT]
collectors = request
command = $PREFIX/venv/bin/os-refresh-config --lockfile $PREFIX/state/lock
cachedir = $PREFIX/state/cache
backup_cachedir = $PREFIX/state/cache.bak
polling_interval = $POLL_SECONDS

[request]
metadata_url = $METADATA_URL
END

    # With no collector named, os-collect-config would also ask EC2's address.
    cat > run <<END
#!/bin/sh
export PATH="$PREFIX/bin:\$PATH"
export OS_CONFIG_FILES_PATH=$PREFIX/state/cache/os_config_files.json
export OS_REFRESH_CONFIG_BASE_DIR=$PREFIX/refresh
export HEAT_SHELL_CONFIG=$PREFIX/state/heat-config
export HEAT_CONFIG_HOOKS=$PREFIX/hooks
export HEAT_CONFIG_DEPLOYED=$PREFIX/state/deployed
export HEAT_CONFIG_DEPLOYED_OLD=$PREFIX/state/deployed
export HEAT_SCRIPT_WORKING=$PREFIX/state/work
export HEAT_SCRIPT_OUTPUTS=$PREFIX/state/outputs
exec $PREFIX/venv/bin/os-collect-config --config-file $PREFIX/collect.conf request
END
    chmod u+x run

    cat > heat-agents.service <<END
[Unit]
Description=Agents that run Heat's software deployments
Wants=network-online.target
After=network-online.target

[Service]
User=root
ExecStart=$PREFIX/run
Restart=always
RestartSec=5
# Spare a script that is running, and whatever it has started.
KillMode=process

[Install]
WantedBy=multi-user.target
END
    chmod 644 heat-agents.service
}

start() {
    if systemctl show --property Version > /dev/null 2>&1; then
        systemctl enable "$PREFIX/heat-agents.service"
        systemctl restart heat-agents.service
        echo 'The agents have started. For their log: journalctl -u heat-agents'
    else
        echo "The agents are installed, but systemd is not running." \
            "Start them with $PREFIX/run"
    fi
}

main() {
    check
    mkdir -p "$PREFIX"
    cd "$PREFIX"
    umask 077
    mkdir -p bin hooks refresh/configure.d source state templates
    install_agents
    configure
    start
}

# The script itself may be what is on standard input.
main < /dev/null
