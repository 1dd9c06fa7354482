---
fixes:
  - |
    Deleting a legacy stack after a failed replacement no longer leaks the
    replacement's Keystone user, or loses the signal of its ``DELETE`` script.
