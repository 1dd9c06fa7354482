openstack stack resource signal "$STACK" "$DEPLOYMENT"
