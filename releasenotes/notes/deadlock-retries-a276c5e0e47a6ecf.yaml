---
fixes:
  - |
    Every database transaction that loses a deadlock is now repeated, and only
    as a whole. On Galera with several writers, such a conflict used to fail a
    stack, answer 500, or commit a part of the transaction.
