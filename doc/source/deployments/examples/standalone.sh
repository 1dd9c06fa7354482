printf '#!/bin/sh\necho "Hello, $name"\n' > greet.sh
echo 'inputs: [{name: name}]' > greet.yaml
config=$(openstack software config create greet --group script \
    --definition-file greet.yaml --config-file greet.sh -f value | head -n 1)

curl --silent --fail-with-body "$HEAT/software_deployments" \
    --header "X-Auth-Token: $(openstack token issue -f value -c id)" \
    --header 'Content-Type: application/json' --data @- <<EOF
{"config_id": "$config", "server_id": "$SERVER",
 "input_values": {"name": "operator"}, "signal_transport": "URL_SIGNAL"}
EOF
