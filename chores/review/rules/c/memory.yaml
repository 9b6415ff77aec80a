rules:
  - id: buffer-overflow.c-input
    languages: [c, cpp]
    severity: HIGH
    message: Outside input is copied with no bound, so it can overflow the buffer. Use snprintf, or check its length first.
    mode: taint
    options: &options {taint_assume_safe_booleans: true, taint_assume_safe_indexes: true}
    pattern-sources: &input
      - pattern: argv[$INDEX]
      - pattern: getenv(...)
      - by-side-effect: true
        patterns:
          - pattern-either:
              - pattern: fgets($BUFFER, ...)
              - pattern: fread($BUFFER, ...)
              - pattern: read($FILE, $BUFFER, $SIZE)
              - pattern: recv($FILE, $BUFFER, ...)
          - focus-metavariable: $BUFFER
      # The engine does not carry taint from a call's later argument to an earlier one.
      - by-side-effect: only
        patterns:
          - pattern-either:
              - pattern: $COPY($BUFFER, ..., argv[$INDEX], ...)
              - pattern: $COPY($BUFFER, ..., getenv(...), ...)
              - patterns:
                  - pattern: $COPY($BUFFER, ..., $INPUT, ...)
                  - pattern-either:
                      - pattern-inside: "$INPUT = argv[$INDEX];\n..."
                      - pattern-inside: "$INPUT = getenv(...);\n..."
                      - pattern-inside: "fgets($INPUT, ...);\n..."
          - metavariable-regex: {metavariable: $COPY, regex: "(sn?printf|strn?cpy|strn?cat)$"}
          - focus-metavariable: $BUFFER
    pattern-sanitizers:
      - &number
        exact: true
        pattern-either: [{pattern: atoi(...)}, {pattern: strtol(...)}, {pattern: strtoul(...)}]
      - by-side-effect: true
        patterns:
          - pattern: strlen($TEXT)
          - focus-metavariable: $TEXT
    pattern-sinks:
      - patterns:
          - pattern-either:
              - pattern: strcpy($TO, $FROM)
              - pattern: strcat($TO, $FROM)
              - pattern: sprintf($TO, $FORMAT, ..., $FROM, ...)
          - focus-metavariable: $FROM

  - id: command-injection.c-input
    languages: [c, cpp]
    severity: HIGH
    message: Outside input reaches a shell, which allows command injection. Use execv.
    mode: taint
    options: *options
    pattern-sources: *input
    pattern-sanitizers: [*number]
    pattern-sinks: [{pattern: system($COMMAND)}, {pattern: std::system($COMMAND)}, {pattern: "popen($COMMAND, ...)"}]

  - id: format-string.c-input
    languages: [c, cpp]
    severity: HIGH
    message: Outside input is used as a format string, so it can read and write memory. Pass it as the argument of "%s".
    mode: taint
    options: *options
    pattern-sources: *input
    pattern-sanitizers: [*number]
    pattern-sinks:
      - patterns:
          - pattern-either:
              - pattern: printf($FORMAT, ...)
              - pattern: fprintf($FILE, $FORMAT, ...)
              - pattern: syslog($PRIORITY, $FORMAT, ...)
              - pattern: snprintf($TO, $SIZE, $FORMAT, ...)
          - focus-metavariable: $FORMAT

  - id: use-after-free.c
    languages: [c, cpp]
    severity: HIGH
    message: This pointer may have been freed already. Free it after its last use, and only once.
    mode: taint
    options: {taint_only_propagate_through_assignments: true}
    pattern-sources:
      - by-side-effect: only
        patterns:
          - pattern: free($POINTER)
          # An #else or #endif here often splits a statement, which then parses wrongly.
          - pattern-not-regex: free\(.*\);\s*\n#e
          - metavariable-regex: {metavariable: $POINTER, regex: '\w+$'}
          - focus-metavariable: $POINTER
    pattern-sinks:
      - patterns:
          # Only in the same block, since semgrep cannot tell which calls never return.
          - pattern-inside: |
              free($POINTER);
              ...
          - pattern-either:
              - pattern: $POINTER->$FIELD
              - pattern: $POINTER[$INDEX]
              - pattern: free($POINTER)
          - focus-metavariable: $POINTER

  - id: pointer-size.c
    languages: [c, cpp]
    severity: MEDIUM
    message: This is the size of the pointer, not of what it points to. Pass the buffer's length.
    patterns:
      - pattern-either:
          - pattern: memset($POINTER, $BYTE, sizeof($POINTER))
          - pattern: memcpy($POINTER, $FROM, sizeof($POINTER))
          - pattern: strncpy($POINTER, $FROM, sizeof($POINTER))
          - pattern: snprintf($POINTER, sizeof($POINTER), ...)
      - pattern-either:
          - pattern-inside: "$RESULT $FUNCTION(..., $TYPE *$POINTER, ...) { ... }"
          - pattern-inside: "$TYPE *$POINTER = $VALUE;\n..."

  - id: dangling-pointer.cpp
    languages: [cpp]
    severity: HIGH
    message: The string is destroyed when the function returns, so this pointer dangles. Return the string itself.
    patterns:
      - pattern-either:
          - pattern-inside: "const char *$FUNCTION(...) { ... std::string $TEXT = $VALUE; ... }"
          - pattern-inside: "const char *$FUNCTION(...) { ... std::string $TEXT; ... }"
      - pattern-not-inside: "static std::string $TEXT = $VALUE;\n..."
      - pattern-not-inside: "static std::string $TEXT;\n..."
      - pattern: return $TEXT.c_str();
