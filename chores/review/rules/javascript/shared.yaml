# Joined into one regex, these find the taint sources below where semgrep cannot.
source-regex:
  - \b(?:req(?:uest)?|ctx)\s*\.\s*
  - (query|params|body|cookies|headers|originalUrl|files|payload)\b
  - '|\breq\.(?:url|path)\b|\breq\.(?:get|header|param)\(|\.(?:query|params|cookies)(?:\[|\.\w)'
  - '|@(?:Query|Param|Body|Headers)\(|\blocation\s*\.\s*'
  - &location-fields (hash|search|href)\b
  - (?!\s*=[^=])

# A file with none of these has no request in it, so the rules about requests skip it.
request-words: '\b(req|request|ctx|createServer)\b|@(Query|Param|Body|Headers)|\(\s*[\x22\x27`]/[^\n]{0,200},'

# No type makes a value safe, since nothing checks an annotation when the code runs.
options: &options {taint_assume_safe_comparisons: true, taint_assume_safe_indexes: true}

request: &request
  - &fields
    patterns:
      - pattern-either: [{pattern: req.$FIELD}, {pattern: request.$FIELD}, {pattern: ctx.$FIELD}, {pattern: $CONTEXT.request.$FIELD}, {pattern: $CONTEXT.req.$FIELD}]
      - metavariable-regex: {metavariable: $FIELD, regex: (query|params|body|cookies|files|payload)$}
  - &address
    patterns:
      - pattern-either: [{pattern: req.$FIELD}, {pattern: request.$FIELD}, {pattern: ctx.$FIELD}, {pattern: $CONTEXT.request.$FIELD}, {pattern: $CONTEXT.req.$FIELD}]
      - metavariable-regex: {metavariable: $FIELD, regex: (headers|originalUrl|url|path|nextUrl)$}
  - &getters
    pattern-either: [{pattern: req.get("...")}, {pattern: req.header("...")}, {pattern: req.param(...)}]
  # A handler gets the request first, whatever it calls it.
  - &routed
    patterns:
      - pattern-either:
          - patterns:
              - pattern-inside: $APP.$METHOD("$ROUTE", ..., function ($REQUEST, $RESPONSE, ...) {...})
              - pattern: $REQUEST.$FIELD
          - patterns:
              - pattern-inside: $APP.$METHOD("$ROUTE", ..., function ({$FIELD}, $RESPONSE, ...) {...})
              - pattern: $FIELD
      - metavariable-regex: {metavariable: $ROUTE, regex: /}
      - metavariable-regex: {metavariable: $FIELD, regex: (query|params|body|cookies|headers)$}
  - &served
    patterns:
      - pattern-inside: $HTTP.createServer(..., function ($REQUEST, $RESPONSE) {...})
      - pattern: $REQUEST.url
  - &decorated
    patterns:
      - pattern: function $METHOD(..., @$FROM(...) $VALUE, ...) {...}
      - metavariable-regex: {metavariable: $FROM, regex: (Query|Param|Body|Headers)$}
      - focus-metavariable: $VALUE

# Without the address and the headers, which a client's own request has too.
arguments: &arguments [*fields, *getters, *routed, *decorated]

# An exact sanitizer cleans only its result, and not a call that is nested in it.
number: &number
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

escaped: &escaped
  patterns:
    - pattern: $CLEAN(...)
    - metavariable-regex: {metavariable: $CLEAN, regex: '(?i)[\w.$]*(saniti[sz]e|(?<!un)escape|encode|\besc$|purify|xss)'}

# The code looks the value up in a list, or asks a function whether it is allowed.
checked: &checked
  by-side-effect: true
  patterns:
    - pattern: $CHECK(..., $VALUE, ...)
    - metavariable-regex: {metavariable: $CHECK, regex: '(?i)[\w.$]*(valid|safe|allowed|inside|within|(?<=\.)(includes|has)$)'}
    - focus-metavariable: $VALUE

# Text that begins with a constant, which fixes a URL's host.
fixed-host: &fixed-host
  patterns:
    - pattern-either: [{pattern: "`...`"}, {pattern: $A + $B}]
    - pattern-regex: (?:["'`](?:https?://[\w.:-]+/|/\w|\$\{[\w.]+\}/\w)|\b[\w.]+\s*\+\s*["']/\w).*
