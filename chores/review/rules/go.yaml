# Joined into one regex, these find the taint sources below where semgrep cannot.
source-regex:
  - \.\s*(?:URL\s*\.\s*Query|(?:Post)?FormValue|PathValue|Vars|URLParam|Param|PostForm|GetHeader|Header\s*\.\s*Get)\s*\(
  - '|\b(?:c|ctx)\.Query\("\w+"\)'

rules:
  - id: sql-injection.go-request
    languages: [go]
    severity: HIGH
    message: Data from the request becomes part of this SQL, which allows SQL injection. Pass it as a query parameter.
    mode: taint
    options: &options {taint_assume_safe_numbers: true, taint_assume_safe_booleans: true, taint_assume_safe_indexes: true}
    pattern-sources: &request
      - exact: true
        pattern-either:
          - pattern: $R.URL.Query()
          - pattern: $R.FormValue(...)
          - pattern: "($R : *http.Request).Header"
          - pattern: "($C : *gin.Context).GetHeader(...)"
          - pattern: $R.PostFormValue(...)
          - pattern: $R.PathValue(...)
          - pattern: mux.Vars(...)
          - pattern: chi.URLParam(...)
          - pattern: "($C : *gin.Context).Query(...)"
          - pattern: "($C : *gin.Context).Param(...)"
          - pattern: "($C : *gin.Context).PostForm(...)"
    pattern-sanitizers:
      - &number
        exact: true
        pattern-either: [{pattern: strconv.Atoi(...)}, {pattern: strconv.ParseInt(...)}, {pattern: strconv.ParseUint(...)}]
    pattern-sinks:
      - patterns:
          - pattern: $DB.$RUN($SQL, ...)
          - pattern-not: "($DB : *gin.Context).$RUN(...)"
          - metavariable-regex: {metavariable: $RUN, regex: (Query|QueryRow|Exec|Prepare|Raw)$}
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
      - patterns:
          - pattern-inside: $A + $B
          - pattern-regex: |-
              (?isx) (["`]) \s* \K (?:select|insert\s+into|update(?=\s+\S+\s+set)|delete\s+from) \s
              (?> (?<within> (?: [^"'`]*+ (?: (?!\1). | \1\s*+\+?\s*+f?\1 ) ){0,20}? [^"'`]{0,2000}? )
              \b(?:where|set|values)\b )
              (?&within) (?:[=<>]|\blike|(?<=values)\s*\()
              \s* ['\x22]? %* \1 (?=\s*\+\s*\w) (?!\s*\+\s*strconv)

  - id: command-injection.go-request
    languages: [go]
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

  - id: path-traversal.go-request
    languages: [go]
    severity: HIGH
    message: This path comes from the request, so '../' reaches other files. Open it with os.Root, or check it with filepath.IsLocal.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-sanitizers:
      - *number
      - pattern: filepath.Base(...)
      - pattern: path.Base(...)
      - by-side-effect: true
        patterns:
          - pattern: filepath.IsLocal($PATH)
          - focus-metavariable: $PATH
    pattern-sinks:
      - patterns:
          - pattern-either: [{pattern: "os.$USE($PATH, ...)"}, {pattern: "ioutil.$USE($PATH, ...)"}]
          - metavariable-regex: {metavariable: $USE, regex: (Open|OpenFile|Create|ReadFile|WriteFile|Remove|RemoveAll)$}
          - focus-metavariable: $PATH
      - patterns:
          - pattern: http.ServeFile($W, $R, $PATH)
          - focus-metavariable: $PATH

  - id: cross-site-scripting.go-request
    languages: [go]
    severity: HIGH
    message: Data from the request is marked as safe HTML, which allows cross-site scripting. Pass it to the template as a string.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-sanitizers: [*number, {pattern: html.EscapeString(...)}, {pattern: template.HTMLEscapeString(...)}, {pattern: $POLICY.Sanitize(...)}]
    pattern-sinks: [{pattern: template.HTML(...)}, {pattern: template.JS(...)}]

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
