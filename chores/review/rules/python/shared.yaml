# Joined into one regex, these find the taint sources below where semgrep cannot.
source-regex:
  - \breq(?:uest)?\s*\.\s*
  - &request-fields (args|form|values|json|get_json|data|get_data|cookies|GET|POST|COOKIES|body|query_params|path_params|headers|META|query_string|view_args|files|FILES|user_agent|referrer|query|params|match_info|rel_url|post|uri|path|path_qs|full_path|get_full_path|url)\b
  - '|(?<!Method)\.(?:GET|POST|COOKIES|META|FILES)\b'
  - '|\bself\.get_(?:query_|body_)?arguments?\('
  # A route that has a parameter.
  - '|@\w+\.\w+\(\s*["'']/[^"''\n]{0,200}[<{](?!int:|float:|uuid:)\w+'

# A file with none of these has no request in it, so the rules about requests skip it.
request-words: '\b(req|request|GET|POST|COOKIES|META|do_GET|do_POST|get_\w*arguments?)\b|@[\w.]+\.(route|get|post|put|patch|delete|websocket)\b'

# No type makes a value safe, since nothing checks an annotation when the code runs.
options: &options {taint_assume_safe_comparisons: true, taint_assume_safe_indexes: true}

request: &request
  - &fields
    patterns:
      - pattern-either:
          - pattern: request.$FIELD
          - pattern: flask.request.$FIELD
          - pattern: self.request.$FIELD
          - pattern: req.$FIELD
          - pattern: cherrypy.request.$FIELD
      - metavariable-regex:
          metavariable: $FIELD
          regex: *request-fields
  # Django's own names tell its request, whatever the view calls it.
  - &django
    patterns:
      - pattern-inside: "def $VIEW(..., $REQUEST, ...):\n  ..."
      - pattern-either:
          - pattern: $REQUEST.GET
          - pattern: $REQUEST.POST
          - pattern: $REQUEST.COOKIES
          - pattern: $REQUEST.META
  # A parameter that the route's path names, unless a converter makes it a number.
  - &routed
    patterns:
      # Nested, since a comparison sees $NAME only once the group that binds it has ended.
      - patterns:
          - pattern: "@$APP.$METHOD($ROUTE, ...)\ndef $VIEW(..., $PARAMETER, ...):\n  ..."
          - metavariable-regex: {metavariable: $METHOD, regex: (route|get|post|put|patch|delete|websocket)$}
          - metavariable-pattern:
              metavariable: $ROUTE
              pattern-regex: '[<{](?:(?!(?:int|float|uuid|any)\b)\w+(?:\([^()]*\))?:)?(?P<NAME>\w+)(?::path)?[>}]'
      - metavariable-comparison: {comparison: str($PARAMETER) == str($NAME)}
      - focus-metavariable: $PARAMETER
  # Tornado, and the standard library's server.
  - &tornado
    patterns:
      - pattern: self.$GET(...)
      - metavariable-regex: {metavariable: $GET, regex: 'get_(query_|body_)?arguments?$'}
  - &served
    patterns:
      - pattern-either: [{pattern-inside: "def do_GET(self):\n  ..."}, {pattern-inside: "def do_POST(self):\n  ..."}]
      - pattern-either: [{pattern: self.path}, {pattern: self.headers}, {pattern: self.rfile}]
  # A wrapper of the request gives out its values.
  - &wrapped
    patterns:
      - pattern: $WRAPPER(request)
      - metavariable-regex: {metavariable: $WRAPPER, regex: '(?i)[\w.]*(wrapper|param|arg)'}

# A value that is put in a container comes out of it again.
containers: &containers
  - {pattern: $TO.append($FROM), from: $FROM, to: $TO}
  - {pattern: $TO.extend($FROM), from: $FROM, to: $TO}
  - {pattern: $TO.write($FROM), from: $FROM, to: $TO}
  - {pattern: '$TO.set(..., $FROM)', from: $FROM, to: $TO}

# An exact sanitizer cleans only its result, and not a call that is nested in it.
number: &number
  exact: true
  pattern-either: [{pattern: int(...)}, {pattern: float(...)}, {pattern: len(...)}, {pattern: uuid.UUID(...)}]

escaped: &escaped
  patterns:
    - pattern: $CLEAN(...)
    - metavariable-regex: {metavariable: $CLEAN, regex: '(?i)[\w.]*(saniti[sz]e|(?<!un)escape|(?<!un)quote|urlencode|\bclean$)'}

# The code looks the value up in a list, or asks a function whether it is allowed.
checked: &checked
  by-side-effect: true
  patterns:
    - pattern-either:
        - pattern: $VALUE not in $ALLOWED
        - pattern: $VALUE.isalnum()
        - pattern: $VALUE.isdigit()
        - pattern: re.fullmatch($REGEX, $VALUE)
        - patterns:
            - pattern-either: [{pattern: "$CHECK(..., $VALUE, ...)"}, {pattern: "$CHECK(..., url=$VALUE, ...)"}]
            - metavariable-regex: {metavariable: $CHECK, regex: '(?i)[\w.]*(valid|is_?safe|allowed|is_?within)'}
    - focus-metavariable: $VALUE

# What the database gives for a value is not that value.
looked-up: &looked-up
  pattern-either:
    - pattern: $MODEL.objects.$FIND(...)
    - pattern: $MODEL.query.$FIND(...)
    - pattern: $QUERY.first()
    - pattern: django.shortcuts.get_object_or_404(...)

# Text that begins with a constant, which fixes a URL's host.
fixed-host: &fixed-host
  patterns:
    - pattern-either: [{pattern: 'f"..."'}, {pattern: $START + $REST}, {pattern: '"...".format(...)'}, {pattern: '"..." % $REST'}]
    - pattern-regex: (?:f?["'](?:https?://[\w.:-]+/|\{[\w.]+\}/[\w{]|/\w|(?:%s)?\?)|\b(?:reverse|url_for)\().*
