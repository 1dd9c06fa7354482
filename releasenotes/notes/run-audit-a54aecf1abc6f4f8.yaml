---
security:
  - |
    The history keeps each run's script and input values for
    ``run_history_days``, encrypted, and shows them to the project's members.
    Hidden parameters and ``secret`` inputs are masked first, so mark secrets
    as such.
