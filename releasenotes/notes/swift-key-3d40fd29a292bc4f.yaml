---
fixes:
  - |
    Resources that are the first of their project to use Swift's temporary URLs
    all get working ones, also when they are created together. There is no need
    to set ``Temp-URL-Key`` beforehand.
