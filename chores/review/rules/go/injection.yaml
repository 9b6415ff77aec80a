rules:
  - id: sql-injection.go-request
    languages: [go]
    metadata: {words: '\b(Query\w*|\w*Exec\w*|Prepare\w*|Raw|SQL|Where|Having|Order(By)?)\b'}
    severity: HIGH
    message: Data from the request becomes part of this SQL, which allows SQL injection. Pass it as a query parameter.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-sanitizers: [*number, *looked-up]
    pattern-sinks: &sql
      - patterns:
          - pattern: $DB.$RUN($SQL, ...)
          - pattern-not: "($DB : *gin.Context).$RUN(...)"
          - pattern-not: $DB.$RUN(&$MODEL{...}, ...)
          - pattern-not: $DB.$RUN($MODEL{...}, ...)
          - metavariable-regex: {metavariable: $RUN, regex: (Query(Row)?x?|(Must|Named)?Exec|Prepare|Raw|SQL|Where|Having|Order|OrderBy)$}
          - focus-metavariable: $SQL
      - patterns:
          - pattern: $DB.$RUN($CONTEXT, $SQL, ...)
          - metavariable-regex: {metavariable: $RUN, regex: (Query|QueryRow|Exec|Prepare)Context$}
          - focus-metavariable: $SQL

  - id: sql-injection.go-built
    languages: [go]
    severity: MEDIUM
    message: A value is written into this SQL, which allows SQL injection if a user controls it. Pass it as a query parameter.
    pattern-either:
      - patterns:
          - pattern-inside: fmt.Sprintf(...)
          - pattern-regex: |-
              (?isx) (["`]) \s* \K (?:select|insert\s+into|update(?=\s+\S+\s+set)|delete\s+from) \s
              (?> (?<within> (?: [^"'`]*+ (?: (?!\1). | \1\s*+\+?\s*+f?\1 ) ){0,20}? [^"'`]{0,2000}? )
              \b(?:where|set|values)\b )
              (?&within) (?:[=<>]|\blike|(?<=values)\s*\()
              \s* ['\x22]? %* %[sv]
              | \b (?: where \s+ [\w.`]+ \s* (?:[=<>!]+|like) \s* '? | (?:and|or) \s+ [\w.`]+ \s* (?:=|like) \s* ' ) %* %[sv]
      - patterns:
          - pattern-inside: $A + $B
          - pattern-regex: |-
              (?isx) (["`]) \s* \K (?:select|insert\s+into|update(?=\s+\S+\s+set)|delete\s+from) \s
              (?> (?<within> (?: [^"'`]*+ (?: (?!\1). | \1\s*+\+?\s*+f?\1 ) ){0,20}? [^"'`]{0,2000}? )
              \b(?:where|set|values)\b )
              (?&within) (?:[=<>]|\blike|(?<=values)\s*\()
              \s* ['\x22]? %* \1 (?=\s*\+\s*\w) (?!\s*\+\s*strconv)
              | \b (?: where \s+ [\w.`]+ \s* (?:[=<>!]+|like) \s* '? | (?:and|or) \s+ [\w.`]+ \s* (?:=|like) \s* ' ) %* ["`] (?=\s*\+\s*\w) (?!\s*\+\s*(?:strconv|(?i:\w*placeholder)))

  - id: sql-injection.go-run
    languages: [go]
    metadata: {words: '\x27%|\x27["`]'}
    severity: MEDIUM
    message: A value is written between the quotes of this SQL, which allows SQL injection if a user controls it. Pass it as a query parameter.
    mode: taint
    options: *options
    pattern-sources:
      - patterns:
          - pattern: fmt.Sprintf($TEXT, ..., $VALUE, ...)
          - metavariable-regex: {metavariable: $TEXT, regex: '(?s).*[\s=(,]''(?:%%)?%[sv]'}
          - focus-metavariable: $VALUE
      - patterns:
          - pattern: $TEXT + $VALUE
          - metavariable-regex: {metavariable: $TEXT, regex: '(?s).*[\s=(,]''%?["`]$'}
          - focus-metavariable: $VALUE
    pattern-sanitizers: [*number, *escaped, {pattern: strconv.$FORMAT(...)}]
    pattern-sinks: *sql

  - id: command-injection.go-request
    languages: [go]
    metadata: {words: '\bexec\b'}
    severity: HIGH
    message: Data from the request chooses the program, or reaches a shell. Run a fixed program, and pass its arguments apart.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-sanitizers: [*number]
    pattern-sinks:
      - patterns:
          - pattern-either:
              - pattern: exec.Command($COMMAND, ...)
              - pattern: exec.CommandContext($CONTEXT, $COMMAND, ...)
              - &shell
                patterns:
                  - pattern-either:
                      - pattern: exec.Command($SHELL, "-c", $COMMAND, ...)
                      - pattern: exec.CommandContext($CONTEXT, $SHELL, "-c", $COMMAND, ...)
                  - metavariable-regex: {metavariable: $SHELL, regex: '"(.*/)?(ba|z)?sh"'}
          - focus-metavariable: $COMMAND

  - id: command-injection.go-computed
    languages: [go]
    severity: MEDIUM
    message: A shell runs a computed command, so input in it allows command injection. Pass the program and its arguments apart.
    patterns:
      - *shell
      - pattern-not: exec.$RUN(..., "-c", "...", ...)
