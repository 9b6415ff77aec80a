# Joined into one regex, these find the taint sources below where semgrep cannot.
source-regex:
  - \bargv\s*\[|(?<![\w.>])(?:getenv|fgets|f?read|recv)\s*\(
