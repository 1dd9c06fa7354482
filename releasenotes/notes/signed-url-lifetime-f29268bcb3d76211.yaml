---
fixes:
  - |
    A ``CFN_SIGNAL`` deployment that takes longer than Keystone's
    ``[credential] auth_ttl``, 15 minutes by default, no longer loses its
    signal.
upgrade:
  - |
    The signed URL of a new ``CFN_SIGNAL`` run has a ``Nonce`` in place of a
    ``Timestamp``. It no longer expires with time, and ends with the
    deployment's credential.
