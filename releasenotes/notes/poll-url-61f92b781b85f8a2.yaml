---
features:
  - |
    Servers take ``software_config_transport: POLL_URL``, whose polls need no
    Keystone call. An existing server can switch to it in place.
