# SPDX-License-Identifier: Apache-2.0

# shellcheck shell=bash

# devstack sources this in each phase, after Heat's plugin has defined
# is_heat_enabled and the HEAT_* variables that are not in our settings.

function patch_heat_for_signals {
    (
        cd "$HEAT_SIGNALS_DIR" || exit
        # The stack user may have no git identity.
        export GIT_{AUTHOR,COMMITTER}_NAME=devstack
        export GIT_{AUTHOR,COMMITTER}_EMAIL=devstack@localhost
        # This Heat is for running, so it gets the security fixes too.
        local options=(--private --onto "$HEAT_DIR")
        if [[ "$HEAT_SIGNALS_ONLY_CORE" == True ]]; then
            options+=(--topic core)
        fi
        "$PYTHON" -m tools.patchset export "${options[@]}"
    ) || die $LINENO "Could not apply heat-signals to $HEAT_DIR."
}

function configure_heat_signals {
    # Plain HTTP, like the URLs that Heat's plugin gives to guests: they do
    # not trust devstack's certificate authority.
    iniset "$HEAT_CONF" capability_urls api_url \
        "${HEAT_SIGNALS_API_URL:-http://$HEAT_API_HOST/heat-api/v1}"
    iniset "$HEAT_CONF" capability_urls enabled "$HEAT_SIGNALS_CAPABILITY_URLS"
}

function keep_tokens_out_of_web_logs {
    local advice=$HEAT_SIGNALS_DIR/doc/source/deployments/examples
    iniset "$HEAT_API_UWSGI_CONF" uwsgi ini "$advice/uwsgi-logs.ini"
    iniset "$HEAT_CFN_API_UWSGI_CONF" uwsgi ini "$advice/uwsgi-logs.ini"
    sudo cp "$advice/apache-logs.conf" "$(apache_site_config_for heat-signals)"
    enable_apache_site heat-signals
    restart_apache_server
}

function configure_tempest_for_heat_signals {
    # By this phase heat.conf has what local.conf sets.
    local convergence
    convergence=$(iniget "$HEAT_CONF" DEFAULT convergence_engine)
    iniset "$TEMPEST_CONFIG" heat_plugin convergence_engine_enabled \
        "${convergence:-True}"
}

if is_heat_enabled && [[ "$1" == stack ]]; then
    case "$2" in
        pre-install)
            echo_summary "Applying heat-signals to Heat"
            patch_heat_for_signals
            ;;
        install)
            if [[ "$HEAT_SIGNALS_ONLY_CORE" == False ]]; then
                echo_summary "Installing the heat-signals client"
                pip_install "$HEAT_SIGNALS_DIR/client"
            fi
            ;;
        post-config)
            echo_summary "Configuring heat-signals"
            if [[ "$HEAT_SIGNALS_ONLY_CORE" == False ]]; then
                configure_heat_signals
            fi
            keep_tokens_out_of_web_logs
            ;;
        test-config)
            if is_service_enabled tempest; then
                configure_tempest_for_heat_signals
            fi
            ;;
    esac
elif is_heat_enabled && [[ "$1" == clean ]]; then
    disable_apache_site heat-signals
fi
