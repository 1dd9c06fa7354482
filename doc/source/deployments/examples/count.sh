notify=$(openstack stack output show "$STACK" notify -f value -c output_value)
openstack stack update --existing "$STACK" --parameter size=2
for server in web1 web2; do
    eval "$notify" "--data-binary '{\"id\": \"$server\"}'"
done
