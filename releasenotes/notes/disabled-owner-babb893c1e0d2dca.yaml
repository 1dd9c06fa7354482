---
fixes:
  - |
    A stack whose owner has been disabled in Keystone can be updated and
    deleted by other users of its project. That used to get 500.
