rules:
  - id: tls-verification-off.python
    languages: [python]
    severity: HIGH
    message: Verification of the certificate or signature is off, so anyone in between can pose as the other side.
    pattern-either:
      - patterns:
          - pattern: $CALL(..., verify=False, ...)
          - pattern-regex: \bverify\s*=\s*\w+
      - pattern: $SESSION.verify = False
      - pattern: ssl._create_unverified_context
      - pattern: $CONTEXT.verify_mode = ssl.CERT_NONE
      - pattern: $CALL(..., cert_reqs=ssl.CERT_NONE, ...)
      - pattern: 'jwt.decode(..., options={..., "verify_signature": False, ...}, ...)'

  - id: weak-random.python
    languages: [python]
    severity: MEDIUM
    message: The random module is predictable, so this secret can be guessed. Use the secrets module.
    mode: taint
    options: {taint_assume_safe_comparisons: true}
    pattern-sources:
      - patterns:
          - pattern: random.$DRAW(...)
          - metavariable-regex: {metavariable: $DRAW, regex: '(rand\w+|choices?|sample|getrandbits|uniform|\w+variate|gauss)$'}
    pattern-sinks:
      - patterns:
          - pattern-either:
              - pattern: $NAME = $DATA
              - patterns: [{pattern-inside: "def $NAME(...):\n  ..."}, {pattern: return $DATA}]
          - metavariable-regex: {metavariable: $NAME, regex: '(?i)[\w.]*(?:(?:token|secret|password|passwd|nonce|salt|otp|(?:api|secret|session)_?(?:key|id))$|session\[)'}
          - focus-metavariable: $DATA
      - patterns:
          - pattern: $RESPONSE.set_cookie($NAME, $DATA, ...)
          - focus-metavariable: $DATA

  - id: mutable-default.python
    languages: [python]
    severity: LOW
    message: This changes a default argument, which every call shares. Default to None, and make a new one inside.
    patterns:
      - pattern-either:
          - pattern-inside: "def $F(..., $ARGUMENT=[], ...):\n  ..."
          - pattern-inside: "def $F(..., $ARGUMENT={}, ...):\n  ..."
      - pattern-not-inside: "$ARGUMENT = ...\n..."
      - pattern-either:
          - pattern: $ARGUMENT.append(...)
          - pattern: $ARGUMENT.extend(...)
          - pattern: $ARGUMENT.update(...)
