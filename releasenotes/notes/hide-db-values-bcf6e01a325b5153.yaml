---
security:
  - |
    The log no longer has the values of a database statement that failed. They
    could be hidden parameters, inputs or credentials.
