---
fixes:
  - |
    A server's poll or signal that fails because Keystone or heat-engine cannot
    be reached now gets 503. One that takes over five seconds logs a warning
    that says where the time went.
