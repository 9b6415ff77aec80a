rules:
  - id: tls-verification-off.js
    languages: [js, ts]
    severity: HIGH
    message: Verification of the certificate is off, so anyone in between can pose as the other side.
    pattern-either:
      - patterns:
          - pattern-inside: "({rejectUnauthorized: false})"
          - pattern-regex: rejectUnauthorized["']?\s*:\s*\w+
      - pattern: $OPTIONS.rejectUnauthorized = false
      - pattern: process.env.NODE_TLS_REJECT_UNAUTHORIZED = "0"
      - pattern: process.env.NODE_TLS_REJECT_UNAUTHORIZED = 0

  - id: uninitialized-memory.js
    languages: [js, ts]
    severity: LOW
    message: Given a number, new Buffer allocates that many bytes, and old versions of Node.js leave secrets in them. Use Buffer.from or Buffer.alloc.
    patterns:
      - pattern: new Buffer($DATA)
      - metavariable-regex: {metavariable: $DATA, regex: '(?i)(?!.*(?:len|length|size)$)[a-z_][\w.]*$'}

  - id: weak-random.js
    languages: [js, ts]
    severity: MEDIUM
    message: Math.random is predictable, so this secret can be guessed. Use crypto.randomBytes or crypto.getRandomValues.
    patterns:
      - pattern-either: [{pattern: Math.random()}, {pattern: crypto.pseudoRandomBytes(...)}]
      - pattern-either:
          - pattern-inside: function $NAME(...) {...}
          - pattern-inside: $NAME = $VALUE
          - pattern-inside: "({$NAME: $VALUE})"
      - metavariable-regex: {metavariable: $NAME, regex: '(?i)[\w.]*(token|secret|password|nonce|salt|otp|api_?key|session_?(id|key)|csrf|random(String|Bytes))\w*$'}

  - id: xml-external-entity.js
    languages: [js, ts]
    severity: MEDIUM
    message: This parser loads external entities, so a document can read local files. Leave noent off.
    pattern: "$XML.$PARSE($DATA, {noent: true})"

  - id: nan-comparison.js
    languages: [js, ts]
    severity: LOW
    message: NaN equals nothing, not even itself, so this comparison has only one answer. Use Number.isNaN.
    patterns:
      - pattern-either: [{pattern: $A === $B}, {pattern: $A !== $B}, {pattern: $A == $B}, {pattern: $A != $B}]
      - metavariable-regex: {metavariable: $B, regex: NaN$}
