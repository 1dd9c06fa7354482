---
features:
  - |
    On convergence, a wait condition is woken by a signal instead of reading the
    database every second. An update that changes or removes a waiting
    condition takes effect at once instead of after its timeout.
upgrade:
  - |
    On the convergence engine, an update that changes or removes a waiting
    condition now ends that wait, where it used to queue behind it.
