heat_template_version: wallaby

parameters:
  servers: {type: json}
  version: {type: string}

resources:
  script:
    type: OS::Heat::SoftwareConfig
    properties:
      group: script
      inputs: [{name: version}]
      config: |
        #!/bin/sh
        echo "installed $version"

  install:
    type: OS::Heat::SoftwareDeploymentGroup
    properties:
      config: {get_resource: script}
      servers: {get_param: servers}
      input_values: {version: {get_param: version}}
      signal_transport: URL_SIGNAL
      # Go on without a server that has not fetched its run in 20 seconds...
      on_unreachable: defer
      delivery_timeout: 20
      # ...but fail if that happens to more than one.
      max_unreachable: 1
      # Run what it has missed as soon as it is back.
      catch_up: automatic
    update_policy:
      rolling_update:
        # If the script fails on web1, the others never get it.
        first: [web1]

outputs:
  installed: {value: {get_attr: [install, deploy_stdouts]}}
