heat_template_version: wallaby

parameters:
  version: {type: string, default: '1'}

resources:
  script:
    type: OS::Heat::SoftwareConfig
    properties:
      group: script
      inputs: [{name: version}]
      config: |
        #!/bin/sh
        echo "monitoring $version"

  monitoring:
    type: OS::Heat::SoftwareDeploymentGroup
    properties:
      config: {get_resource: script}
      server_tags: [web]
      input_values: {version: {get_param: version}}
      signal_transport: URL_SIGNAL
      catch_up: automatic
