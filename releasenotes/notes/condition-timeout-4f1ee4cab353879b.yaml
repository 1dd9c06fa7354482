---
fixes:
  - |
    A wait condition's timeout says so if the token or the signed URL of its
    handle has expired.
upgrade:
  - |
    The reason of a wait condition that timed out can now go on to say that its
    handle's credential has expired.
