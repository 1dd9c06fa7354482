---
other:
  - |
    Resources of a large stack that finish together in one engine worker no
    longer repeat each other's work to record that they have finished.
