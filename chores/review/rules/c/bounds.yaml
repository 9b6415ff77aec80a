rules:
  - id: unchecked-length.c
    languages: [c, cpp]
    metadata: {words: 'ntoh|\b(f?read|recv)\s*\(|[a-zA-Z_](16|32|64)\w*\s*\('}
    severity: MEDIUM
    message: This length or index was decoded from the input, and is compared with nothing. Check it against the buffer's size first.
    mode: taint
    options: {taint_assume_safe_functions: true, taint_assume_safe_indexes: true}
    pattern-sources:
      - exact: true
        patterns:
          - pattern: $DECODE(...)
          - metavariable-regex:
              metavariable: $DECODE
              regex: (?i)(ntoh[sl]|[bl]e(16|32|64)(toh|_to_cpu)|\w*(read|get|extract|load|swap)_?([bl]e_?)?(u_?|u?int|[bl]e)?(16|32|64)\w*|\w*[bl]e(16|32|64)dec)$
      - by-side-effect: only
        patterns:
          - pattern-either: [{pattern: "fread(&$SIZE, ...)"}, {pattern: "read($FILE, &$SIZE, $COUNT)"}, {pattern: "recv($FILE, &$SIZE, ...)"}]
          - focus-metavariable: $SIZE
    pattern-sanitizers:
      - pattern: $A & $B
      - pattern: $A % $B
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
      - patterns:
          - pattern-either:
              - pattern: memcpy($TO, $FROM, $SIZE)
              - pattern: memmove($TO, $FROM, $SIZE)
              - pattern: strncpy($TO, $FROM, $SIZE)
              - pattern: fread($TO, $EACH, $SIZE, $FILE)
              - pattern: read($FILE, $TO, $SIZE)
              - pattern: recv($FILE, $TO, $SIZE, $FLAGS)
              - pattern: alloca($SIZE)
              - pattern: malloc($SIZE + $MORE)
              - pattern: malloc($SIZE * $EACH)
              - pattern: $TO[$SIZE] = $VALUE
          - focus-metavariable: $SIZE

  - id: integer-overflow.c-allocation
    languages: [c, cpp]
    severity: LOW
    message: This product can overflow, and the buffer is then too small. Use calloc, or check the factors first.
    patterns:
      - pattern-either: [{pattern: $ALLOCATE($A * $B)}, {pattern: "$ALLOCATE($OLD, $A * $B)"}]
      - metavariable-regex: {metavariable: $ALLOCATE, regex: '(?i)\w*(m|re)alloc$'}
      # Two factors that are not constants.
      - pattern-regex: |-
          (?x) (?<![\w>.]) (?!sizeof) [a-z][\w.>-]*+ \s*\*\s* (?: sizeof\s*\([^()]*\) \s*\*\s* )? (?!sizeof) [a-z][\w.>-]*+
      - pattern-not-inside: "if (<... $X / $Y ...>) ...\n..."

  - id: off-by-one.c
    languages: [c, cpp]
    severity: MEDIUM
    message: This is one past the end of the buffer. Leave room for the terminator.
    pattern-either:
      - pattern: $BUFFER[sizeof($BUFFER)] = $VALUE
      - pattern: strncat($BUFFER, $FROM, sizeof($BUFFER))
      - patterns:
          - pattern-inside: "$BUFFER = malloc(strlen($TEXT));\n..."
          - pattern: strcpy($BUFFER, $TEXT)
      - patterns:
          - pattern-inside: "$COUNT = $READ($FILE, $BUFFER, sizeof($BUFFER), ...);\n..."
          - metavariable-regex: {metavariable: $READ, regex: (read|recv|readlink)$}
          - pattern: $BUFFER[$COUNT] = $END
