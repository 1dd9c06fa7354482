---
fixes:
  - |
    After a rollback, a stack's status reason goes on to give the failure that
    caused it.
upgrade:
  - |
    A program that matches the whole of "Stack ROLLBACK completed successfully"
    must match only how the reason begins.
