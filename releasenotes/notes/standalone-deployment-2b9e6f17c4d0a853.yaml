---
features:
  - |
    A software deployment made through the API can now run and report back.
    Give ``"signal_transport": "URL_SIGNAL"`` when creating it, or when
    updating it to start a new run. The server gets the input values, and a URL
    that takes the result of that one run.
security:
  - |
    heat-api answers ``/v1/deployment_signals/{id}`` without Keystone. The only
    credential is a random token in the URL, so keep such URLs out of your web
    server's logs. ``[capability_urls] enabled = false`` turns them off.
upgrade:
  - |
    If servers cannot reach the public orchestration endpoint, set
    ``[capability_urls] api_url`` to one that they can.
