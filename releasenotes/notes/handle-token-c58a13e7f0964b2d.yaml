---
fixes:
  - |
    The token of an ``OS::Heat::WaitConditionHandle`` now signals that handle
    for as long as the handle exists. It used to expire, by default after an
    hour, so that servers added by a later update could not signal.
security:
  - |
    Revoking a wait condition handle's token in Keystone no longer stops it
    from signalling that handle. Replace the handle instead. The token opens
    nothing else, and ``[capability_urls] enabled = false`` restores the old
    behaviour.
