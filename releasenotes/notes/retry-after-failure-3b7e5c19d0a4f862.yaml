---
fixes:
  - |
    On the convergence engine, an update or delete that was sent in the moment
    after a stack had failed could be accepted and then never start. It now
    starts.
