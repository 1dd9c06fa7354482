heat_template_version: wallaby

resources:
  server:
    type: OS::Heat::DeployedServer
    properties:
      software_config_transport: POLL_URL

outputs:
  server_id: {value: {get_resource: server}}
  agent_settings: {value: {get_attr: [server, os_collect_config]}}
