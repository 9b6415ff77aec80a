# An id is FLAW.VARIANT. ../tests/rule_cases.py has cases for each.
# A match is old if its $COMMAND, $CODE or $DATA is, or else if all of it is.

# Joined into one regex, these find the taint sources below where semgrep cannot.
source-regex:
  - \breq(?:uest)?\s*\.\s*
  - &request-fields (args|form|values|json|get_json|data|get_data|cookies|GET|POST|COOKIES|body|query_params|path_params|headers|META|query_string|view_args|files|FILES|user_agent|referrer)\b
  - '|(?<!Method)\.(?:GET|POST|COOKIES|META|FILES)\b'
  # A route that has a parameter.
  - '|@\w+\.\w+\(\s*["'']/[^"''\n]{0,200}[<{](?!int:|float:|uuid:)\w+'

rules:
  - id: sql-injection.python-request
    languages: [python]
    severity: HIGH
    message: Data from the request becomes part of this SQL, which allows SQL injection. Pass it as a query parameter.
    mode: taint
    # No type makes a value safe, since nothing checks an annotation when the code runs.
    options: &options {taint_assume_safe_comparisons: true, taint_assume_safe_indexes: true}
    pattern-sources: &request
      - patterns:
          - pattern-either:
              - pattern: request.$FIELD
              - pattern: flask.request.$FIELD
              - pattern: self.request.$FIELD
              - pattern: req.$FIELD
          - metavariable-regex:
              metavariable: $FIELD
              regex: *request-fields
      # Django's own names tell its request, whatever the view calls it.
      - patterns:
          - pattern-inside: "def $VIEW(..., $REQUEST, ...):\n  ..."
          - pattern-either:
              - pattern: $REQUEST.GET
              - pattern: $REQUEST.POST
              - pattern: $REQUEST.COOKIES
              - pattern: $REQUEST.META
      # A parameter that the route's path names, unless a converter makes it a number.
      - patterns:
          # Nested, since a comparison sees $NAME only once the group that binds it has ended.
          - patterns:
              - pattern: "@$APP.$METHOD($ROUTE, ...)\ndef $VIEW(..., $PARAMETER, ...):\n  ..."
              - metavariable-regex: {metavariable: $METHOD, regex: (route|get|post|put|patch|delete|websocket)$}
              - metavariable-pattern:
                  metavariable: $ROUTE
                  pattern-regex: '[<{](?:(?!(?:int|float|uuid|any)\b)\w+(?:\([^()]*\))?:)?(?P<NAME>\w+)(?::path)?[>}]'
          - metavariable-comparison: {comparison: str($PARAMETER) == str($NAME)}
          - focus-metavariable: $PARAMETER
    pattern-sanitizers:
      # An exact one cleans only its result, and not a call that is nested in it.
      - &number
        exact: true
        pattern-either: [{pattern: int(...)}, {pattern: float(...)}, {pattern: len(...)}, {pattern: uuid.UUID(...)}]
    pattern-sinks:
      - patterns:
          - pattern-either:
              - pattern: $DB.$RUN($SQL, ...)
              - pattern: sqlalchemy.text($SQL)
          - pattern-not: $DB.$RUN(<... $Q.where(...) ...>, ...)
          - pattern-not: $DB.$RUN(<... $Q.filter_by(...) ...>, ...)
          - pattern-not: $DB.$RUN(<... $Q.filter(...) ...>, ...)
          - pattern-not: $DB.$RUN(<... $Q.values(...) ...>, ...)
          - metavariable-regex: {metavariable: $RUN, regex: (execute|executemany|executescript|raw|read_sql|text)$}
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
      - patterns:
          - pattern-inside: '"..." % $VALUE'
          - pattern-regex: |-
              (?isx) ("""|'''|["']) \s* \K (?:select|insert\s+into|update(?=\s+\S+\s+set)|delete\s+from) \s
              (?> (?<within> (?: [^"'`]*+ (?: (?!\1). | \1\s*+\+?\s*+f?\1 ) ){0,20}? [^"'`]{0,2000}? )
              \b(?:where|set|values)\b )
              (?&within) (?:[=<>]|\blike|(?<=values)\s*\()
              \s* ['\x22]? %* %s

  - id: command-injection.python-request
    languages: [python]
    severity: HIGH
    message: Data from the request reaches a shell, which allows command injection. Pass a list of arguments to subprocess, with no shell.
    mode: taint
    options: *options
    pattern-sources: *request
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
    severity: CRITICAL
    message: Data from the request is run as code or as a template. Parse it with json, or pass it to the template as a variable.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-sanitizers: [*number]
    pattern-sinks:
      - patterns:
          - pattern-either:
              - pattern: eval($CODE, ...)
              - pattern: exec($CODE, ...)
              - pattern: render_template_string($CODE, ...)
              - pattern: flask.render_template_string($CODE, ...)
              - pattern: jinja2.Template($CODE, ...)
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

  - id: unsafe-deserialization.python-request
    languages: [python]
    severity: HIGH
    message: Data from the request is deserialized in a way that lets its sender run code. Use JSON, or yaml.safe_load.
    mode: taint
    pattern-sources: *request
    pattern-sinks:
      - &deserialize
        pattern-either:
          - patterns:
              - pattern-either:
                  - pattern: pickle.$LOAD($DATA, ...)
                  - pattern: cPickle.$LOAD($DATA, ...)
                  - pattern: marshal.$LOAD($DATA, ...)
                  - pattern: dill.$LOAD($DATA, ...)
              - metavariable-regex: {metavariable: $LOAD, regex: "loads?$"}
              - pattern-not: $MODULE.loads($MODULE.dumps(...))
          - pattern: yaml.unsafe_load(...)
          - pattern: yaml.load($TEXT)
          - pattern: yaml.load_all($TEXT)
          - patterns:
              - pattern-either: [{pattern: "yaml.$LOAD($TEXT, $LOADER)"}, {pattern: "yaml.$LOAD($TEXT, Loader=$LOADER)"}]
              - metavariable-regex: {metavariable: $LOADER, regex: '(yaml\.)?C?(Unsafe)?Loader$'}

  - id: unsafe-deserialization.python-any
    languages: [python]
    severity: MEDIUM
    message: Whoever can write this data can run code here. Unless it is trusted, use JSON or yaml.safe_load.
    patterns: [*deserialize]

  - id: path-traversal.python-request
    languages: [python]
    severity: HIGH
    message: This path comes from the request, so '../' reaches other files. Resolve it, and check that it stays in its directory.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-sanitizers:
      - *number
      - exact: true
        patterns:
          - pattern-either: [{pattern: $CLEAN(...)}, {pattern: $MODULE.$CLEAN(...)}]
          - metavariable-regex: {metavariable: $CLEAN, regex: '(.*\.)?(secure_filename|safe_join|basename)$'}
    pattern-sinks:
      - patterns:
          - pattern-either:
              - pattern: open($PATH, ...)
              - pattern: send_file($PATH, ...)
              - pattern: flask.send_file($PATH, ...)
              - pattern: os.remove($PATH)
              - pattern: os.unlink($PATH)
              - pattern: shutil.rmtree($PATH, ...)
              - pattern: $PATH.read_text(...)
              - pattern: $PATH.read_bytes()
          - focus-metavariable: $PATH

  - id: request-forgery.python-request
    languages: [python]
    severity: MEDIUM
    message: The request chooses what this server fetches, internal addresses included. Check the host against a list.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-sanitizers:
      - *number
      # The host is fixed before the data begins.
      - patterns:
          - pattern-either: [{pattern: 'f"..."'}, {pattern: '"..." + $REST'}, {pattern: '"...".format(...)'}]
          - pattern-regex: f?["'](?:https?://[\w.:-]+|\{[A-Z_]+\})/.*
    pattern-sinks:
      - patterns:
          - pattern-either:
              - pattern: requests.get($URL, ...)
              - pattern: requests.post($URL, ...)
              - pattern: httpx.get($URL, ...)
              - pattern: httpx.post($URL, ...)
              - pattern: urllib.request.urlopen($URL, ...)
          - focus-metavariable: $URL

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
