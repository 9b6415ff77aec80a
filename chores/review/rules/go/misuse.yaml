rules:
  - id: tls-verification-off.go
    languages: [go]
    severity: HIGH
    message: Verification of the other side's certificate or key is off, so anyone in between can pose as it.
    pattern-either:
      - patterns:
          - pattern-inside: "tls.Config{..., InsecureSkipVerify: true, ...}"
          - pattern-regex: InsecureSkipVerify:\s*\w+
      - pattern: $CONFIG.InsecureSkipVerify = true
      - pattern: ssh.InsecureIgnoreHostKey()

  - id: unbounded-allocation.go
    languages: [go]
    metadata: {words: '\bbinary\b|ContentLength'}
    severity: MEDIUM
    message: The input chooses how much memory this takes, so a few bytes can exhaust it. Compare the size with a limit first.
    mode: taint
    pattern-sources:
      - pattern: binary.$ORDER.Uint32(...)
      - pattern: binary.$ORDER.Uint64(...)
      - pattern: binary.ReadUvarint(...)
      - pattern: "($R : *http.Request).ContentLength"
      - by-side-effect: only
        patterns: [{pattern: "binary.Read($FROM, $ORDER, &$SIZE)"}, {focus-metavariable: $SIZE}]
    pattern-sanitizers:
      - pattern: min(...)
      - pattern: len(...)
      - by-side-effect: true
        patterns:
          - pattern-either:
              - pattern: <... $SIZE ...> > $LIMIT
              - pattern: <... $SIZE ...> >= $LIMIT
              - pattern: <... $SIZE ...> < $LIMIT
              - pattern: <... $SIZE ...> <= $LIMIT
              - pattern: $LIMIT > <... $SIZE ...>
              - pattern: $LIMIT >= <... $SIZE ...>
              - pattern: $LIMIT < <... $SIZE ...>
              - pattern: $LIMIT <= <... $SIZE ...>
          - metavariable-regex: {metavariable: $LIMIT, regex: (?!0$)}
          - metavariable-regex: {metavariable: $SIZE, regex: '\w+(?:(?:\.|->)\w+)*$'}
          - focus-metavariable: $SIZE
    pattern-sinks:
      - patterns: [{pattern: "make($TYPE, ..., $SIZE, ...)"}, {focus-metavariable: $SIZE}]

  - id: weak-random.go
    languages: [go]
    severity: MEDIUM
    message: math/rand is predictable, so this secret can be guessed. Use crypto/rand.
    patterns:
      - pattern: rand.$DRAW(...)
      - metavariable-regex: {metavariable: $DRAW, regex: '(Int[nN]|Int(31|63)n?|Uint(32|64))$'}
      - pattern-either:
          - pattern-inside: func $NAME(...) $RESULT {...}
          - pattern-inside: $NAME := $VALUE
      - metavariable-regex: {metavariable: $NAME, regex: '(?i)\w*(token|secret|password|nonce|salt|otp|apikey|session(id|key))$'}

  - id: defer-before-check.go
    languages: [go]
    severity: MEDIUM
    message: The response is nil when the call fails, so this panics. Check the error first.
    patterns:
      - pattern: |
          $RESPONSE, $ERROR := $CALL(...)
          defer $BODY.Close()
      - metavariable-regex: {metavariable: $BODY, regex: '\w+\.Body$'}
      - metavariable-pattern: {metavariable: $BODY, pattern: $RESPONSE.Body}
      - metavariable-regex: {metavariable: $ERROR, regex: err}
      - focus-metavariable: $BODY
