---
upgrade:
  - |
    The default pipeline of heat-api in ``api-paste.ini`` begins with a new
    filter, ``quietpolls``, which answers a ``POLL_URL`` poll that brings no
    news. The filters after it do not see such a poll. An older file still
    works, but its polls take more CPU.
