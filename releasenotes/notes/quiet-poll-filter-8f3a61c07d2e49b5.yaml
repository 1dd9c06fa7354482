---
upgrade:
  - |
    Each API answers capability URLs in front of its pipeline, so no filter in
    ``api-paste.ini`` sees them. Put any limit on their rate in the web server.
