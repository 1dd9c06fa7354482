---
fixes:
  - |
    A server that is being replaced can now fetch its ``DELETE`` scripts, and
    can no longer read its successor's metadata. A server's poll no longer
    loads the other resources of its stack.
