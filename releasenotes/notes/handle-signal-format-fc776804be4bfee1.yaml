---
fixes:
  - |
    A wait handle reads ``success`` and ``failure`` in any case, and its answer
    to a malformed signal names the key or the status that is wrong.
  - |
    A signal with no ``id`` no longer overwrites an earlier signal whose ``id``
    was a number.
upgrade:
  - |
    A wait handle now takes a status such as ``success``, which it used to
    refuse. A refusal no longer reads "Metadata format invalid".
