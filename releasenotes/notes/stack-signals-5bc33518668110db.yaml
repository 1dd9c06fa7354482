---
fixes:
  - |
    A 2xx answer to a signal for a deployment or a wait condition handle now
    means that it is stored. It reaches the old or new resource whose
    credential it carries, and a signed URL of an earlier run gets 409.
  - |
    A wait condition handle's signal no longer resolves the attributes of every
    resource in the stack.
upgrade:
  - |
    Signals to deployments and wait condition handles that used to be answered
    200 and then dropped or misread now get 400, 404, 409 or 413.
