---
features:
  - |
    Servers take ``software_config_transport: POLL_URL``, whose polls need no
    Keystone call. An existing server can switch to it in place.
upgrade:
  - |
    Treat a poll URL or a signal URL as a whole, since a new one may have no
    ``?token=``. Those that servers already hold keep working.
  - |
    Signals to deployments and wait condition handles that used to be answered
    200 and then dropped or misread now get 400, 404, 409 or 413.
  - |
    A server's poll or signal that fails because Keystone or heat-engine cannot
    be reached now gets 503, not 500. One that takes over five seconds logs a
    warning that says where the time went.
security:
  - |
    heat-api and heat-api-cfn now answer capability URLs, such as
    ``/v1/server_metadata/{id}``, without Keystone authentication and with no
    change to ``api-paste.ini``. A new URL has its token as its password, which
    web servers do not log. Under mod_wsgi that needs ``WSGIPassAuthorization
    On``; otherwise the token stays in the query. Set ``[capability_urls]
    enabled = false`` to turn them off.
  - |
    The user of one server can no longer signal a deployment on another server
    of its stack, and gets 403.
fixes:
  - |
    A 2xx answer to a signal for a deployment or a wait condition handle now
    means that it is stored. It reaches the old or new resource whose
    credential it carries, and a signed URL of an earlier run gets 409.
  - |
    A server that is being replaced can now fetch its ``DELETE`` scripts, and
    can no longer read its successor's metadata.
  - |
    A server's poll no longer loads the other resources of its stack, and a
    wait condition handle's signal no longer resolves their attributes.
