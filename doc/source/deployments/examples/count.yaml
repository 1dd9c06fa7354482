heat_template_version: wallaby

parameters:
  size: {type: number, default: 0}

resources:
  handle:
    type: OS::Heat::WaitConditionHandle
    properties: {signal_transport: URL_SIGNAL}
  ready:
    type: OS::Heat::WaitCondition
    properties:
      handle: {get_resource: handle}
      count: {get_param: size}
      timeout: 600

outputs:
  notify: {value: {get_attr: [handle, curl_cli]}}
  signals: {value: {get_attr: [ready, data]}}
