---
fixes:
  - |
    A ``CFN_SIGNAL`` deployment that takes longer than Keystone's
    ``[credential] auth_ttl``, 15 minutes by default, no longer loses its
    signal.
