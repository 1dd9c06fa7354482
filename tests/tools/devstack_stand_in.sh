# SPDX-License-Identifier: Apache-2.0

# shellcheck shell=bash

# Stand-ins for devstack's functions, and stack.sh's order of phases.
# Usage: bash devstack_stand_in.sh "stack pre-install" "stack install" ...

set -o errexit

function die { echo "died: ${*:2}"; exit 1; }
function define_plugin { :; }
function plugin_requires { :; }
function echo_summary { echo "$*"; }
function get_python_exec_prefix { :; }
function is_service_enabled { [[ ",$ENABLED_SERVICES," == *",$1,"* ]]; }
function pip_install { echo "pip installs $*"; }
function sudo { "$@"; }
function apache_site_config_for { echo "$DEST/$1.conf"; }
function enable_apache_site { echo "Apache enables $1"; }
function disable_apache_site { echo "Apache disables $1"; }
function restart_apache_server { echo "Apache restarts"; }

function trueorfalse {
    case "${!2}" in
        [Tt]rue | [Yy]es) echo True ;;
        [Ff]alse | [Nn]o) echo False ;;
        *) echo "$1" ;;
    esac
}

# An option is a file, so that a test needs no parser.
function iniset { echo "$4" > "$DEST/ini/${1##*/}.$2.$3"; }
function iniget { cat "$DEST/ini/${1##*/}.$2.$3" 2> /dev/null || true; }

# shellcheck disable=SC2034 # Heat's library fills these
declare -A GITDIR GITREPO GITBRANCH

# shellcheck source=/dev/null
source "$DEST/heat-signals/devstack/settings"
for step in "$@"; do
    # Heat's plugin.sh loads its real library like this, and would then need
    # a real devstack.
    # shellcheck source=/dev/null
    source "$DEST/heat/devstack/lib/heat"
    read -r mode phase <<< "$step"
    # shellcheck source=/dev/null
    source "$DEST/heat-signals/devstack/plugin.sh" "$mode" ${phase:+"$phase"}
done
