---
features:
  - |
    heat-api answers a ``POLL_URL`` poll that brings no news from its memory,
    and asks heat-engine once a second what has changed. A new run, a replaced
    URL and any other change can therefore take two seconds to show.
    ``[capability_urls] kept_answers_mb`` limits that memory.
security:
  - |
    Each heat-api process passes only five wrong poll URLs a second to
    heat-engine, after a first hundred.
