---
features:
  - |
    The software deployment resources take ``signal_transport: URL_SIGNAL``,
    which needs no Keystone user and which the agent retries while Heat is
    unavailable. It can be made the default with
    ``default_deployment_signal_transport``.
