openstack stack update --wait --existing "$STACK" \
    --parameter version=2 --parameter held=beta
openstack stack output show "$STACK" behind -f value -c output_value
openstack stack update --wait --existing "$STACK" --parameter held=
