---
features:
  - |
    The ``signal_transport`` of a software deployment made through the API may
    also be ``CFN_SIGNAL`` or ``NO_SIGNAL``.
  - |
    Listing software deployments takes ``status``, ``limit`` and ``marker``.
