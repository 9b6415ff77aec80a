rules:
  - id: sql-injection.python-request
    languages: [python]
    metadata: {words: '\b(execute\w*|exec_driver_sql|raw|read_sql\w*|text|sql|fetch(row|val)|RawSQL)\s*\(|sqlalchemy'}
    severity: HIGH
    message: Data from the request becomes part of this SQL, which allows SQL injection. Pass it as a query parameter.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-propagators: *containers
    pattern-sanitizers: [*number]
    pattern-sinks: &sql
      - patterns:
          - pattern-either:
              - pattern: $DB.$RUN($SQL, ...)
              - pattern: sqlalchemy.text($SQL)
          - pattern-not: $DB.$RUN(<... $Q.where(...) ...>, ...)
          - pattern-not: $DB.$RUN(<... $Q.filter_by(...) ...>, ...)
          - pattern-not: $DB.$RUN(<... $Q.filter(...) ...>, ...)
          - pattern-not: $DB.$RUN(<... $Q.values(...) ...>, ...)
          - metavariable-regex: {metavariable: $RUN, regex: (execute|executemany|executescript|exec_driver_sql|execute_sql|raw|read_sql(_query)?|text|sql|fetch(row|val)|RawSQL)$}
          - focus-metavariable: $SQL

  - id: sql-injection.python-built
    languages: [python]
    severity: MEDIUM
    message: A value is written into this SQL, which allows SQL injection if a user controls it. Pass it as a query parameter.
    # Only where a value goes: names of tables and lists of placeholders have to be written in.
    # The repeats are bounded, since a regex that hits its limit loses all its matches in the file.
    pattern-either:
      - patterns:
          - pattern-either: [{pattern-inside: 'f"..."'}, {pattern-inside: '"...".format(...)'}, {pattern-inside: '"..." + $VALUE'}]
          - pattern-regex: |-
              (?isx) ("""|'''|["']) \s* \K (?:select|insert\s+into|update(?=\s+\S+\s+set)|delete\s+from) \s
              (?> (?<within> (?: [^"'`]*+ (?: (?!\1). | \1\s*+\+?\s*+f?\1 ) ){0,20}? [^"'`]{0,2000}? )
              \b(?:where|set|values)\b )
              (?&within) (?:[=<>]|\blike|(?<=values)\s*\()
              \s* ['\x22]? %* (?: \{ (?=\w*\}|\w+[.\[(]) (?!(?-i:[A-Z_]+)\}) | \1 (?=\s*\+\s*\w) )
              | \b (?: where \s+ [\w.]+ \s* (?:[=<>!]+|like) | (?<=["']|["']\s) (?:and|or) \s+ [\w.]+ \s* (?:=|like) ) \s* '%* (?: \{ | "(?=\s*\+\s*\w) )
      - patterns:
          - pattern-inside: '"..." % $VALUE'
          - pattern-regex: |-
              (?isx) ("""|'''|["']) \s* \K (?:select|insert\s+into|update(?=\s+\S+\s+set)|delete\s+from) \s
              (?> (?<within> (?: [^"'`]*+ (?: (?!\1). | \1\s*+\+?\s*+f?\1 ) ){0,20}? [^"'`]{0,2000}? )
              \b(?:where|set|values)\b )
              (?&within) (?:[=<>]|\blike|(?<=values)\s*\()
              \s* ['\x22]? %* %s
              | \b (?: where \s+ [\w.]+ \s* (?:[=<>!]+|like) | (?<=["']|["']\s) (?:and|or) \s+ [\w.]+ \s* (?:=|like) ) \s* '%* %s

  - id: sql-injection.python-run
    languages: [python]
    metadata: {words: '\b(execute\w*|exec_driver_sql|raw|read_sql\w*|text|sql|fetch(row|val)|RawSQL)\s*\(|sqlalchemy'}
    severity: MEDIUM
    message: A value is written into this SQL, which allows SQL injection if a user controls it. Pass it as a query parameter, or quote it with the driver's own function.
    mode: taint
    # Whatever the statement is, a value goes between quotes or after a comparison.
    pattern-sources:
      - patterns:
          - pattern-inside: f"..."
          - pattern-regex: (?:[\s=(,]'%?|\w\s*=\s*)\{\K(?![A-Z_]+\})[^}]+
      - patterns:
          - pattern-either:
              - pattern: '"$TEXT".format(..., $VALUE, ...)'
              - pattern: '"$TEXT".format(..., $NAME=$VALUE, ...)'
              - pattern: '"$TEXT" % $VALUE'
          - metavariable-regex: {metavariable: $TEXT, regex: '(?s).*(?:[\s=(,]\\?''%*|\w\s*=\s*)(?:\{|%s|%\(\w+\)s)'}
          - metavariable-regex: {metavariable: $VALUE, regex: '(?![A-Z_]+$|["''\d])'}
          - focus-metavariable: $VALUE
      - patterns:
          - pattern: $TEXT + $VALUE
          - metavariable-regex: {metavariable: $TEXT, regex: '(?s).*(?:[\s=(,]\\?''%?|\w\s*=\s*)["'']+$'}
          - metavariable-regex: {metavariable: $VALUE, regex: '(?![A-Z_]+$|["''\d])'}
          - focus-metavariable: $VALUE
    pattern-sanitizers: [*number, *escaped]
    pattern-sinks: *sql

  - id: command-injection.python-request
    languages: [python]
    metadata: {words: 'system|popen|subprocess|\bexec[lv]|\bspawn|-[a-z]*c[a-z]*["\x27]|/[cC]["\x27]'}
    severity: HIGH
    message: Data from the request reaches a shell, which allows command injection. Pass a list of arguments to subprocess, with no shell.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-propagators: *containers
    pattern-sanitizers: [*number, {exact: true, pattern: shlex.quote(...)}, {exact: true, pattern: shlex.join(...)}]
    pattern-sinks:
      - patterns:
          - &shell
            pattern-either:
              - pattern: os.system($COMMAND)
              - pattern: os.popen($COMMAND, ...)
              - pattern: subprocess.getoutput($COMMAND, ...)
              - pattern: subprocess.getstatusoutput($COMMAND, ...)
              - pattern: asyncio.create_subprocess_shell($COMMAND, ...)
              - pattern: os.system(command=$COMMAND)
              - pattern: os.popen(..., cmd=$COMMAND, ...)
              - pattern: subprocess.$RUN(..., cmd=$COMMAND, ...)
              - pattern: asyncio.create_subprocess_shell(..., cmd=$COMMAND, ...)
              - patterns:
                  - pattern-either:
                      - pattern: subprocess.$RUN($COMMAND, ..., shell=$SHELL, ...)
                      - pattern: subprocess.$RUN(..., args=$COMMAND, ..., shell=$SHELL, ...)
                  - pattern-not: subprocess.$RUN(..., shell=False, ...)
                  - pattern-not: subprocess.$RUN(..., shell=None, ...)
                  - pattern-not: subprocess.$RUN(..., shell=0, ...)
                  - pattern-not: subprocess.$RUN([...], ...)
              - pattern: subprocess.$RUN([$COMMAND, ...], ..., shell=True, ...)
              - patterns:
                  - pattern-either:
                      - pattern: $CALL(..., [..., "$PROGRAM", ..., "$FLAG", $COMMAND, ...], ...)
                      - pattern: $CALL(..., args=[..., "$PROGRAM", ..., "$FLAG", $COMMAND, ...], ...)
                      - pattern: $CALL(..., (..., "$PROGRAM", ..., "$FLAG", $COMMAND, ...), ...)
                      - pattern: asyncio.create_subprocess_exec(..., "$PROGRAM", ..., "$FLAG", $COMMAND, ...)
                      - pattern: os.$RUN(..., "$PROGRAM", ..., "$FLAG", $COMMAND, ...)
                      - patterns:
                          - pattern: '[..., "$PROGRAM", ..., "$FLAG", $COMMAND, ...]'
                          - pattern-inside: "$ARGUMENTS = [...]\n...\nsubprocess.$RUN($ARGUMENTS, ...)"
                  - metavariable-regex: {metavariable: $PROGRAM, regex: '(.*/)?((ba|da|z|k|a)?sh|cmd(\.exe)?)$'}
                  - metavariable-regex: {metavariable: $FLAG, regex: '(-[a-z]*c[a-z]*|/[cC])$'}
          - focus-metavariable: $COMMAND

  - id: command-injection.python-computed
    languages: [python]
    metadata: {words: 'system|popen|subprocess|\bexec[lv]|\bspawn|-[a-z]*c[a-z]*["\x27]|/[cC]["\x27]'}
    severity: MEDIUM
    message: A shell runs a computed command, so input in it allows command injection. Pass a list of arguments to subprocess, with no shell.
    patterns:
      - *shell
      - pattern-not: $CALL("...", ...)
      - metavariable-pattern:
          metavariable: $COMMAND
          patterns: [{pattern: $ANY}, {pattern-not: '"..."'}]
      - pattern-not: $CALL(<... shlex.quote(...) ...>, ...)
      - pattern-not: $CALL(shlex.join(...), ...)

  - id: code-injection.python-request
    languages: [python]
    metadata: {words: '\b(eval|exec|render_template_string|Template|from_string|import_module)\b'}
    severity: CRITICAL
    message: Data from the request is run as code or as a template. Parse it with json, or pass it to the template as a variable.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-propagators: *containers
    pattern-sanitizers: [*number]
    pattern-sinks:
      - patterns:
          - pattern-either:
              - pattern: eval($CODE, ...)
              - pattern: exec($CODE, ...)
              - pattern: render_template_string($CODE, ...)
              - pattern: flask.render_template_string($CODE, ...)
              - pattern: jinja2.Template($CODE, ...)
              - pattern: django.template.Template($CODE, ...)
              - pattern: mako.template.Template($CODE, ...)
              - pattern: $ENVIRONMENT.from_string($CODE, ...)
              - pattern: importlib.import_module($CODE)
          - focus-metavariable: $CODE

  - id: code-injection.python-computed
    languages: [python]
    severity: MEDIUM
    message: eval or exec runs computed text as code. If it is data, parse it with json or ast.literal_eval.
    patterns:
      - pattern-either: [{pattern: "eval($CODE, ...)"}, {pattern: "exec($CODE, ...)"}]
      - pattern-not: $CALL("...", ...)
      # Whoever compiles a file first means to run it.
      - pattern-not: $CALL(compile(...), ...)

  - id: code-injection.python-template
    languages: [python]
    severity: MEDIUM
    message: A value is written into this template's source, where it can run code. Pass it to the template as a variable.
    patterns:
      - pattern-either:
          - pattern: flask.render_template_string($CODE, ...)
          - pattern: jinja2.Template($CODE, ...)
          - pattern: jinja2.Environment(...).from_string($CODE, ...)
      - metavariable-regex: {metavariable: $CODE, regex: '(?s)f["''].*(?<!\{)\{\w|.*["'']\s*(?:[%+]\s*[\w(]|\.format\()'}

  - id: xpath-injection.python-request
    languages: [python]
    metadata: {words: '(?i)xpath|elementpath'}
    severity: HIGH
    message: Data from the request becomes part of this XPath, so its sender can read the whole document. Pass it as an XPath variable.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-propagators: *containers
    pattern-sanitizers:
      - *number
      - *escaped
      - pattern: $TEXT.replace("'", ...)
      - {by-side-effect: true, patterns: [{pattern: "\"'\" in $TEXT"}, {focus-metavariable: $TEXT}]}
    pattern-sinks:
      - patterns:
          - pattern-either:
              - pattern: $TREE.xpath($DATA, ...)
              - pattern: $ETREE.XPath($DATA, ...)
              - pattern: elementpath.select($TREE, $DATA, ...)
          - focus-metavariable: $DATA

  - id: ldap-injection.python-request
    languages: [python]
    metadata: {words: 'search_|(?i:ldap|conn)\w*\.search'}
    severity: HIGH
    message: Data from the request becomes part of this LDAP filter, so its sender can match any entry. Pass it through escape_filter_chars.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-propagators: *containers
    pattern-sanitizers: [*number, *escaped]
    pattern-sinks:
      - patterns:
          - pattern-either:
              - pattern: $LDAP.search_s($BASE, $SCOPE, $DATA, ...)
              - pattern: $LDAP.search_ext_s($BASE, $SCOPE, $DATA, ...)
              - pattern: $LDAP.search(..., search_filter=$DATA, ...)
              - patterns:
                  - pattern: $LDAP.search($BASE, $DATA, ...)
                  - metavariable-regex: {metavariable: $LDAP, regex: '(?i).*(ldap|conn)'}
          - focus-metavariable: $DATA

  - id: regex-injection.python-request
    languages: [python]
    metadata: {words: '\bre\b'}
    severity: MEDIUM
    message: Data from the request becomes a regular expression, which its sender can make run for minutes. Pass it through re.escape.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-sanitizers: [*number, *escaped, *looked-up]
    pattern-sinks:
      - patterns:
          - pattern: re.$USE($DATA, ...)
          - metavariable-regex: {metavariable: $USE, regex: (compile|search|match|fullmatch|findall|finditer|sub|split)$}
          - focus-metavariable: $DATA
