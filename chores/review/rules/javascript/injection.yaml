rules:
  - id: sql-injection.js-request
    languages: [js, ts]
    metadata: {words: '\.\s*(query|execute|raw|\w+Raw(Unsafe)?|\$\w+RawUnsafe|literal|prepare)\s*[(<]'}
    severity: HIGH
    message: Data from the request becomes part of this SQL, which allows SQL injection. Pass it as a query parameter.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-sanitizers: [*number, {exact: true, pattern: $DB.escape(...)}, {exact: true, pattern: $DB.escapeId(...)}]
    pattern-sinks:
      - patterns:
          - pattern: $DB.$RUN($SQL, ...)
          # An object carries parameters as well as SQL.
          - pattern-not: $DB.$RUN({...}, ...)
          - metavariable-regex: {metavariable: $RUN, regex: '(query|execute|raw|(where|orderBy|having|join)Raw|literal|prepare|\$queryRawUnsafe|\$executeRawUnsafe)$'}
          - focus-metavariable: $SQL

  - id: sql-injection.js-built
    languages: [js, ts]
    metadata: {words: '(?i)\b(where|set|values|like)\s|values\(|\b(and|or) [\w.]+ ?= ?\x27'}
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
          | \b (?: where \s+ [\w.]+ \s* (?:[=<>!]+|like) \s* '? | (?:and|or) \s+ [\w.]+ \s* (?:=|like) \s* ' )
          %? (?: (?<='|'%) \$ (?=\{) | " (?=\s*\+\s*\w) )

  - id: sql-injection.js-run
    languages: [js, ts]
    metadata: {words: '\.\s*(query|execute|raw|\w+Raw(Unsafe)?|\$\w+RawUnsafe|literal|prepare)\s*[(<]'}
    severity: MEDIUM
    message: A value is written between the quotes of this SQL, which allows SQL injection if a user controls it. Pass it as a query parameter.
    mode: taint
    pattern-sources:
      - patterns:
          - pattern-inside: "`...`"
          - pattern-regex: (?<=[\s=(,]'\$\{|'%\$\{)[^}]+
      - patterns:
          - pattern: $TEXT + $VALUE
          - metavariable-regex: {metavariable: $TEXT, regex: '(?s).*[\s=(,]\\?''%?["'']$'}
          - focus-metavariable: $VALUE
    pattern-sanitizers: [*number, *escaped]
    pattern-sinks:
      - patterns:
          - pattern: $DB.$RUN($SQL, ...)
          - metavariable-regex: {metavariable: $RUN, regex: '(query|execute|raw|\w+Raw|\w+RawUnsafe|literal|prepare)$'}
          - focus-metavariable: $SQL

  - id: command-injection.js-request
    languages: [js, ts]
    metadata: {words: 'child_?[pP]roc|(?<!\.)\bexec|execSync|\b(cp|shell\w*|execa)\b|promisify|spawn|execFile'}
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
                  - pattern: $RUN($COMMAND, ...)
                  - metavariable-regex: {metavariable: $RUN, regex: '(exec(Async|Promise)|(shell(js)?|childProc)\.exec|execa\.shell(Sync)?)$'}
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
    metadata: {words: 'child_?[pP]roc|(?<!\.)\bexec|execSync|\b(cp|shell\w*|execa)\b|promisify|spawn|execFile'}
    severity: MEDIUM
    message: A shell runs a command built from variables, so input in them allows command injection. Use execFile with a list of arguments.
    mode: taint
    options: *options
    pattern-sources:
      - patterns:
          - pattern-either:
              - pattern: "`...${$VALUE}...`"
              - pattern: $TEXT + $VALUE
              - pattern: $VALUE + "..."
              - pattern: $VALUE.join(" ")
              - pattern: util.format($TEXT, ..., $VALUE, ...)
              - pattern: $TEXT.replace($HOLE, $VALUE)
          - pattern-not: '"..."'
          - metavariable-pattern:
              metavariable: $VALUE
              patterns: [{pattern: $ANY}, {pattern-not: '"..."'}]
          - metavariable-regex: {metavariable: $VALUE, regex: '(?is)(?!["''\d]|__dirname$|process\.(?:pid|execPath)$|[\w.]*(?:quote|escape|saniti[sz]e|parseInt|Number)\w*\()'}
      - patterns:
          - pattern: $TEXT += $VALUE
          - pattern-not: $TEXT += "..."
          - focus-metavariable: $VALUE
      # The command is built elsewhere.
      - pattern: this.$BUILD(...)
      - patterns:
          - pattern: function $WRAPPER($LINE, ...) {...}
          - metavariable-regex: {metavariable: $LINE, regex: (?i)\w*(cmd|command)}
          - focus-metavariable: $LINE
    pattern-sanitizers: [*number, *escaped]
    pattern-sinks:
      - patterns:
          - *shell
          - focus-metavariable: $COMMAND

  - id: code-injection.js-request
    languages: [js, ts]
    metadata: {words: '\b(eval|Function|vm|ejs|pug|jade|[hH]andlebars|template|nunjucks|doT|unserialize)\b'}
    severity: CRITICAL
    message: Data from the request is run as code or as a template. Parse it with JSON.parse, or pass it to the template as a variable.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-sanitizers: [*number]
    pattern-sinks:
      - pattern: eval(...)
      - pattern: new Function(...)
      - patterns:
          - pattern-either: [{pattern: "$RUN($CODE, ...)"}, {pattern: "new $RUN($CODE, ...)"}]
          - metavariable-regex:
              metavariable: $RUN
              regex: (Function|vm\.(run\w+|Script|compileFunction)|(ejs|pug|jade|[hH]andlebars|_|nunjucks|doT)\.(render|renderString|compile|template)|(\w+\.)?unserialize)$
          - focus-metavariable: $CODE

  - id: code-injection.js-computed
    languages: [js, ts]
    severity: MEDIUM
    message: This runs computed text as code, and neither a new function nor the vm module confines it. If it is data, use JSON.parse.
    patterns:
      - pattern-either:
          - pattern: eval($CODE)
          - pattern: new Function(..., $CODE)
          - pattern: Function(..., $CODE)
          - pattern: vm.runInNewContext($CODE, ...)
          - pattern: vm.runInThisContext($CODE, ...)
          - pattern: vm.runInContext($CODE, ...)
          - pattern: new vm.Script($CODE, ...)
          - pattern: Function.apply($THIS, $CODE)
      - metavariable-pattern:
          metavariable: $CODE
          patterns: [{pattern: $ANY}, {pattern-not: '"..."'}]

  - id: nosql-injection.js-request
    languages: [js, ts]
    metadata: {words: '\$where|\b(find|findOne\w*|(update|delete)(One|Many))\b'}
    severity: HIGH
    message: The request supplies this query, or code in it, so its sender can read any document. Build the query from single values, each made a string.
    mode: taint
    options: {taint_assume_safe_functions: true, taint_assume_safe_indexes: true}
    pattern-sources: *arguments
    pattern-sinks:
      - patterns:
          - pattern: "({$where: $QUERY})"
          - focus-metavariable: $QUERY
      - patterns:
          - pattern: $COLLECTION.$FIND($QUERY, ...)
          - metavariable-regex: {metavariable: $FIND, regex: '(find|findOne\w*|(update|delete)(One|Many))$'}
          - metavariable-regex: {metavariable: $QUERY, regex: '[\w.]+\.(body|query)$'}
          - focus-metavariable: $QUERY

  - id: regex-injection.js-request
    languages: [js, ts]
    metadata: {words: 'RegExp'}
    severity: MEDIUM
    message: Data from the request becomes a regular expression, which its sender can make run for minutes. Escape it first.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-sanitizers: [*number, *escaped, {pattern: '$TEXT.replace($SPECIAL, "\\$&")'}]
    pattern-sinks:
      - patterns:
          - pattern-either: [{pattern: "new RegExp($DATA, ...)"}, {pattern: "RegExp($DATA, ...)"}]
          - focus-metavariable: $DATA
