heat_template_version: wallaby

parameters:
  held: {type: comma_delimited_list, default: []}
  version: {type: string, default: '1'}

resources:
  alpha:
    type: OS::Heat::DeployedServer
    properties:
      no_new_deployments: {contains: [alpha, {get_param: held}]}
  beta:
    type: OS::Heat::DeployedServer
    properties:
      no_new_deployments: {contains: [beta, {get_param: held}]}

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
      servers: {alpha: {get_resource: alpha}, beta: {get_resource: beta}}
      input_values: {version: {get_param: version}}
      signal_transport: URL_SIGNAL

outputs:
  behind: {value: {get_attr: [install, deploy_deferred]}}
  installed: {value: {get_attr: [install, deploy_stdouts]}}
