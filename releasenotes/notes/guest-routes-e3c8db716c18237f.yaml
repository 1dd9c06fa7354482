---
upgrade:
  - |
    Signals to deployments and wait condition handles that used to be answered
    200 and then dropped or misread now get 400, 404, 409 or 413.
  - |
    A server's poll or signal that fails because Keystone or heat-engine cannot
    be reached now gets 503, not 500. One that takes over five seconds logs a
    warning that says where the time went.
  - |
    A signal's body is read as JSON whatever its content type, in UTF-8, UTF-16
    or UTF-32. One with another type, a leading space or a byte order mark used
    to count as empty, and so as a success.
  - |
    A signed URL whose resource has been deleted now gets 404, not 500.
  - |
    Each API reports to an engine every five seconds that it is up.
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
