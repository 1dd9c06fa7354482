---
security:
  - |
    heat-api and heat-api-cfn now answer capability URLs, such as
    ``/v1/deployment_signals/{id}?token=``, without Keystone authentication and
    with no change to ``api-paste.ini``. The token in each is its credential,
    so keep query strings out of web server logs. Set ``[capability_urls]
    enabled = false`` to turn them off.
