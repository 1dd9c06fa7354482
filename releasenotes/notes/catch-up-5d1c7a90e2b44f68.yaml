---
features:
  - |
    Software deployments and their groups have a ``catch_up`` property. With
    ``automatic``, Heat runs what a server has missed once it polls again or
    its hold is released through the API. It uses the stack's stored
    credentials, and repairs nothing and replaces nothing but software configs.
    The option ``catch_up_delay`` says how long it waits for more servers to
    return. This needs the convergence engine. The default, ``next_update``,
    leaves the run to the next update.
