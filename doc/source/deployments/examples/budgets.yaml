heat_template_version: wallaby
parameters:
  servers: {type: json}
  config: {type: string}
resources:
  install:
    type: OS::Heat::SoftwareDeploymentGroup
    properties:
      servers: {get_param: servers}
      config: {get_param: config}
      timeout: 1800
      on_unreachable: defer
      max_unreachable: 5
      max_failures: 10%
    update_policy:
      rolling_update:
        first: [canary]
        batch_sizes: [1, 25%]
