---
features:
  - |
    A wait handle that refuses a malformed signal gets an event with the cause,
    at most once a minute. A wait condition that times out says how many
    signals were refused, and why the last one was.
upgrade:
  - |
    A wait handle can now have events for the signals that it refused, and a
    timeout's reason can go on to count them.
