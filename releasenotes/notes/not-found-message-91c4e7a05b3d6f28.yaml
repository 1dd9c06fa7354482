---
fixes:
  - |
    Errors such as "Deployment with id {} not found" now give the ID.
