# Joined into one regex, these find the taint sources below where semgrep cannot.
source-regex:
  - \b(?:req(?:uest)?|ctx)\s*\.\s*
  - &request-fields (query|params|body|cookies|headers|originalUrl)\b
  - '|\breq\.(?:get|header)\(|\.(?:query|params|cookies)(?:\[|\.\w)'
  - '|\blocation\s*\.\s*'
  - &location-fields (hash|search|href)\b
  - (?!\s*=[^=])

rules:
  - id: sql-injection.js-request
    languages: [js, ts]
    severity: HIGH
    message: Data from the request becomes part of this SQL, which allows SQL injection. Pass it as a query parameter.
    mode: taint
    # No type makes a value safe, since nothing checks an annotation when the code runs.
    options: &options {taint_assume_safe_comparisons: true, taint_assume_safe_indexes: true}
    pattern-sources: &request
      - patterns:
          - pattern: $REQUEST.$FIELD
          - metavariable-regex: {metavariable: $REQUEST, regex: '(req|request|ctx|ctx\.request)$'}
          - metavariable-regex: {metavariable: $FIELD, regex: *request-fields}
      - patterns:
          - pattern-either: [{pattern: $REQUEST.get("...")}, {pattern: $REQUEST.header("...")}]
          - metavariable-regex: {metavariable: $REQUEST, regex: req$}
      # A route's handler gets the request first, whatever it calls it.
      - patterns:
          - pattern-inside: $APP.$METHOD("$ROUTE", ..., function ($REQUEST, $RESPONSE, ...) {...})
          - pattern: $REQUEST.$FIELD
          - metavariable-regex: {metavariable: $ROUTE, regex: /}
          - metavariable-regex: {metavariable: $FIELD, regex: (query|params|body|cookies|headers)$}
      - patterns:
          - pattern-inside: $APP.$METHOD("$ROUTE", ..., function ({$FIELD}, $RESPONSE, ...) {...})
          - pattern: $FIELD
          - metavariable-regex: {metavariable: $ROUTE, regex: /}
          - metavariable-regex: {metavariable: $FIELD, regex: (query|params|body|cookies|headers)$}
    pattern-sanitizers:
      # An exact one cleans only its result, and not a call that is nested in it.
      - &number
        exact: true
        pattern-either:
          - pattern: Number(...)
          - pattern: parseInt(...)
          - pattern: parseFloat(...)
          - pattern: Math.$ROUND(...)
          - pattern: $A - $B
          - pattern: $A * $B
          - pattern: $A / $B
          - pattern: +$A
          - pattern: $A.length
      - {exact: true, pattern: $DB.escape(...)}
    pattern-sinks:
      - patterns:
          - pattern: $DB.$RUN($SQL, ...)
          # An object carries parameters as well as SQL.
          - pattern-not: $DB.$RUN({...}, ...)
          - metavariable-regex: {metavariable: $RUN, regex: '(query|raw|whereRaw|prepare|\$queryRawUnsafe|\$executeRawUnsafe)$'}
          - focus-metavariable: $SQL

  - id: sql-injection.js-built
    languages: [js, ts]
    severity: MEDIUM
    message: A value is written into this SQL, which allows SQL injection if a user controls it. Pass it as a query parameter.
    patterns:
      - pattern-either: [{pattern-inside: "`...`"}, {pattern-inside: $A + $B}]
      # A tagged template, such as sql`...`, passes its values as parameters.
      - pattern-regex: |-
          (?isx) (?<![\w>]) (["'`]) \s* \K (?:select|insert\s+into|update(?=\s+\S+\s+set)|delete\s+from) \s
          (?> (?<within> (?: [^"'`]*+ (?: (?!\1). | \1\s*+\+?\s*+f?\1 ) ){0,20}? [^"'`]{0,2000}? )
          \b(?:where|set|values)\b )
          (?&within) (?:[=<>]|\blike|(?<=values)\s*\()
          \s* ['\x22]? %* (?: \$ (?=\{) | \1 (?=\s*\+\s*\w) )

  - id: command-injection.js-request
    languages: [js, ts]
    severity: HIGH
    message: Data from the request reaches a shell, which allows command injection. Use execFile with a list of arguments.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-sanitizers: [*number]
    pattern-sinks:
      - patterns:
          - &shell
            pattern-either:
              - pattern: exec($COMMAND, ...)
              - pattern: execSync($COMMAND, ...)
              - pattern: $MODULE.execSync($COMMAND, ...)
              - pattern: child_process.exec($COMMAND, ...)
              - pattern: childProcess.exec($COMMAND, ...)
              - pattern: cp.exec($COMMAND, ...)
              - patterns:
                  - pattern-either:
                      - pattern: require("$LIBRARY").exec($COMMAND, ...)
                      - patterns:
                          - pattern: $NAME.exec($COMMAND, ...)
                          - pattern-either:
                              - pattern-inside: "$NAME = require('$LIBRARY');\n..."
                              - pattern-inside: "$NAME = await import('$LIBRARY');\n..."
                              - pattern-inside: "import $NAME from '$LIBRARY';\n..."
                              - pattern-inside: "import * as $NAME from '$LIBRARY';\n..."
                      - patterns:
                          - pattern: $NAME($COMMAND, ...)
                          - pattern-either:
                              - pattern-inside: "import {exec as $NAME} from '$LIBRARY';\n..."
                              - pattern-inside: "import {execSync as $NAME} from '$LIBRARY';\n..."
                              - pattern-inside: "var {exec: $NAME} = require('$LIBRARY');\n..."
                              - pattern-inside: "var {execSync: $NAME} = require('$LIBRARY');\n..."
                              - pattern-inside: "$NAME = require('$LIBRARY').exec;\n..."
                              - pattern-inside: "$NAME = require('$LIBRARY').execSync;\n..."
                  - metavariable-regex: {metavariable: $LIBRARY, regex: '((node:)?child_process|shelljs)$'}
              - patterns:
                  - pattern-either:
                      - pattern: $WRAP($EXEC)($COMMAND, ...)
                      - patterns:
                          - pattern: $NAME($COMMAND, ...)
                          - pattern-inside: "$NAME = $WRAP($EXEC);\n..."
                  - metavariable-regex: {metavariable: $WRAP, regex: '(.*\.)?promisify$'}
                  - metavariable-regex: {metavariable: $EXEC, regex: '(.*\.)?exec$'}
              - patterns:
                  - pattern-either:
                      - patterns:
                          - pattern-either:
                              - pattern: "$SPAWN($COMMAND, ..., {shell: $SHELL}, ...)"
                              - pattern: "$SPAWN($PROGRAM, $COMMAND, {shell: $SHELL}, ...)"
                          - pattern-not: "$SPAWN(..., {shell: false}, ...)"
                      - patterns:
                          - pattern: $SPAWN("$PROGRAM", [..., "$FLAG", $COMMAND, ...], ...)
                          - metavariable-regex: {metavariable: $PROGRAM, regex: '(.*/)?((ba|da|z|k|a)?sh|cmd(\.exe)?)$'}
                          - metavariable-regex: {metavariable: $FLAG, regex: '(-[a-z]*c[a-z]*|/[cC])$'}
                  - metavariable-regex: {metavariable: $SPAWN, regex: '(.*\.)?(spawn|execFile)(Sync)?$'}
          - focus-metavariable: $COMMAND

  - id: command-injection.js-built
    languages: [js, ts]
    severity: MEDIUM
    message: A shell runs a command built from variables, so input in them allows command injection. Use execFile with a list of arguments.
    patterns:
      - *shell
      - metavariable-pattern:
          metavariable: $COMMAND
          patterns:
            - pattern-either: [{pattern: "`...${$VALUE}...`"}, {pattern: $A + $B}]
            - pattern-not: '"..."'
      - metavariable-regex: {metavariable: $COMMAND, regex: '(?s)(?![\w.]+[(\[][^()\[\]]*[)\]]$)'}

  - id: code-injection.js-request
    languages: [js, ts]
    severity: CRITICAL
    message: Data from the request is run as code. Parse it with JSON.parse.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-sanitizers: [*number]
    pattern-sinks:
      - pattern: eval(...)
      - pattern: new Function(...)
      - patterns:
          - pattern-either: [{pattern: "vm.runInNewContext($CODE, ...)"}, {pattern: "vm.runInThisContext($CODE, ...)"}]
          - focus-metavariable: $CODE

  - id: code-injection.js-computed
    languages: [js, ts]
    severity: MEDIUM
    message: eval or new Function runs computed text as code. If it is data, use JSON.parse.
    patterns:
      - pattern-either: [{pattern: eval($CODE)}, {pattern: "new Function(..., $CODE)"}]
      - pattern-not: eval("...")
      - pattern-not: new Function(..., "...")

  - id: cross-site-scripting.js-response
    languages: [js, ts]
    severity: HIGH
    message: Data from the request is sent back as HTML, which allows cross-site scripting. Escape it, or answer with JSON.
    mode: taint
    # A call may escape it, or look something else up by it.
    options: {taint_assume_safe_functions: true, taint_assume_safe_indexes: true}
    pattern-sources: *request
    pattern-sinks:
      - patterns:
          - pattern-either: [{pattern: res.send($HTML)}, {pattern: res.status(...).send($HTML)}]
          - pattern-either: [{pattern: "$R.send(`...${$VALUE}...`)"}, {pattern: $R.send($A + $B)}]
          - focus-metavariable: $HTML

  - id: cross-site-scripting.js-location
    languages: [js, ts]
    severity: HIGH
    message: Text from the page's address is inserted as HTML, so a link can run script. Use textContent.
    mode: taint
    options: *options
    pattern-sources:
      - patterns:
          - pattern-either: [{pattern: location.$PART}, {pattern: window.location.$PART}, {pattern: document.location.$PART}]
          - metavariable-regex: {metavariable: $PART, regex: *location-fields}
    pattern-sanitizers:
      - *number
      - patterns:
          - pattern: $CLEAN(...)
          - metavariable-regex: {metavariable: $CLEAN, regex: "(?i).*(sanitize|(?<!un)escape|encode)"}
    pattern-sinks:
      - patterns:
          - &html
            pattern-either:
              - pattern: $NODE.innerHTML = $HTML
              - pattern: $NODE.innerHTML += $HTML
              - pattern: $NODE.outerHTML = $HTML
              - pattern: $NODE.insertAdjacentHTML($WHERE, $HTML)
              - pattern: document.write($HTML)
              - pattern: "({__html: $HTML})"
          - focus-metavariable: $HTML

  - id: cross-site-scripting.js-computed
    languages: [js, ts]
    severity: MEDIUM
    message: Computed text is inserted as HTML, which allows cross-site scripting. Use textContent, or sanitize it.
    patterns:
      - *html
      - metavariable-pattern:
          metavariable: $HTML
          patterns:
            - pattern: $ANY
            - pattern-not: '"..."'
      - metavariable-regex: {metavariable: $HTML, regex: '(?is)(?!["''][^"'']*["'']$|`[^$]*`$|[\w.]*(?:sanitize|escape|createHTML)\w*\()'}
      - focus-metavariable: $HTML

  - id: path-traversal.js-request
    languages: [js, ts]
    severity: HIGH
    message: This path comes from the request, so '../' reaches other files. Resolve it, and check that it stays in its directory.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-sanitizers: [*number, {exact: true, pattern: path.basename(...)}]
    pattern-sinks:
      - patterns:
          - pattern-either: [{pattern: "$MODULE.$USE($PATH, ...)"}, {pattern: "$USE($PATH, ...)"}]
          - metavariable-regex: {metavariable: $USE, regex: "(readFile|writeFile|appendFile|unlink|rm|createReadStream|createWriteStream|sendFile|download)(Sync)?$"}
          - pattern-not: "$MODULE.$USE($PATH, ..., {root: $ROOT}, ...)"
          - focus-metavariable: $PATH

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

  - id: nan-comparison.js
    languages: [js, ts]
    severity: LOW
    message: NaN equals nothing, not even itself, so this comparison has only one answer. Use Number.isNaN.
    patterns:
      - pattern-either: [{pattern: $A === $B}, {pattern: $A !== $B}, {pattern: $A == $B}, {pattern: $A != $B}]
      - metavariable-regex: {metavariable: $B, regex: NaN$}
