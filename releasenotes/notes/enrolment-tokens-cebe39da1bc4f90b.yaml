---
features:
  - |
    An enrolment token lets machines register themselves as servers. It has an
    expiry, a number of uses and fixed tags. See ``/software_enrolment_tokens``
    and ``openstack software enrolment token``.
