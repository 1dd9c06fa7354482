---
fixes:
  - |
    A signal that arrives just before a wait condition's timeout is no longer
    lost.
  - |
    A wait condition's timeout says so if the token or the signed URL of its
    handle has expired.
