---
features:
  - |
    With ``user_data_format: HEAT_AGENT``, an ``OS::Nova::Server`` whose image
    has only cloud-init and Python takes software deployments.
