---
features:
  - |
    A software deployment made through the API can now run and report back.
    Give ``signal_transport`` (``URL_SIGNAL``, ``CFN_SIGNAL`` or ``NO_SIGNAL``)
    when creating it, or when updating it to start a new run.
upgrade:
  - |
    Upgrade heat-engine before the APIs. Until then, the new requests fail with
    503.
