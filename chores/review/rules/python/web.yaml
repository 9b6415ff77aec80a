rules:
  - id: cross-site-scripting.python-request
    languages: [python]
    metadata: {words: '\broute\b|make_response|HttpResponse|HTMLResponse|(self|wfile)\.(write|finish)'}
    severity: HIGH
    message: Data from the request is sent back as HTML, which allows cross-site scripting. Escape it, or render it with a template.
    mode: taint
    options: *options
    pattern-sources:
      - *fields
      - *django
      - *routed
      - *tornado
      - *served
      - *wrapped
      # Only text is sent as HTML. A dictionary, say, is sent as JSON.
      - label: TEXT
        requires: __SOURCE__
        pattern-either: [{pattern: 'f"..."'}, {pattern: '"..." + $REST'}, {pattern: '"...".format(...)'}, {pattern: '"..." % $REST'}]
    pattern-propagators: *containers
    pattern-sanitizers:
      - *number
      - *escaped
      - *looked-up
      - patterns:
          - pattern: $RENDER(...)
          - metavariable-regex: {metavariable: $RENDER, regex: '(?i)[\w.]*(render|json|redirect|url_for|send_|format_html|dumps|template)'}
    pattern-sinks:
      - requires: TEXT
        patterns:
          - pattern-either:
              - patterns:
                  - pattern-inside: "@$APP.route(...)\ndef $VIEW(...):\n  ..."
                  - pattern-either: [{pattern: return $HTML}, {pattern: "return $HTML, $STATUS"}]
                  - metavariable-regex: {metavariable: $HTML, regex: '\w+$|\(?\s*f?["''](?s:(?!.*,\s*\d+$))'}
              - patterns:
                  - pattern-either: [{pattern: $SEND($HTML)}, {pattern: "$SEND($HTML, status=$STATUS)"}, {pattern: "$SEND(($HTML, ...))"}]
                  - metavariable-regex: {metavariable: $SEND, regex: '([\w.]+\.)?(make_response|HttpResponse(BadRequest|NotFound|Forbidden)?|HTMLResponse)$|self\.(write|finish|wfile\.write)$'}
                  - metavariable-regex: {metavariable: $HTML, regex: '(?![{(\[])'}
          - focus-metavariable: $HTML

  - id: cross-site-scripting.python-marked-safe
    languages: [python]
    metadata: {words: 'mark_safe|Markup|SafeString|format_html'}
    severity: MEDIUM
    message: A value is written into HTML that is then marked as safe, so nothing escapes it. Use format_html, or Markup(...).format(...).
    mode: taint
    options: {taint_assume_safe_functions: true}
    pattern-sources:
      - exact: true
        patterns:
          - pattern-either:
              - pattern: f"...{$VALUE}..."
              - pattern: $TEXT % $VALUE
              - pattern: $TEXT.format(..., $VALUE, ...)
              - pattern: $TEXT.format(..., $NAME=$VALUE, ...)
              - pattern: '"..." + $VALUE'
          - metavariable-regex: {metavariable: $VALUE, regex: '(?is)(?!["''\d]|_\(|(?-i:[A-Z_]+$)|.*(?:escape|reverse|url_for|static|render|html|gettext|\.(?:id|pk)$))'}
    pattern-sinks:
      - patterns:
          - pattern: $MARK($HTML)
          - metavariable-regex: {metavariable: $MARK, regex: '([\w.]+\.)?(mark_safe|Markup|SafeString|format_html)$'}
          - focus-metavariable: $HTML

  - id: cross-site-scripting.python-autoescape
    languages: [python]
    severity: MEDIUM
    message: These templates do not escape their values, which allows cross-site scripting if they are HTML. Pass autoescape=select_autoescape().
    patterns:
      - pattern: jinja2.Environment(...)
      - pattern-either: [{pattern: "$CALL(..., autoescape=False, ...)"}, {patterns: [{pattern-not: "$CALL(..., autoescape=$ANY, ...)"}, {pattern: "$CALL(..., loader=$LOADER, ...)"}]}]
      - pattern-inside: {pattern-regex: '(?s)\A.*\.html["''].*'}

  - id: open-redirect.python-request
    languages: [python]
    metadata: {words: '[rR]edirect|HTTP(Found|SeeOther|Moved)'}
    severity: MEDIUM
    message: The request chooses where this redirects, so a link to your site can lead to another, even as a path such as '//host'. Check the target's host.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-propagators: *containers
    pattern-sanitizers: &fixed-url
      - *number
      - *checked
      - *looked-up
      - *fixed-host
      - patterns:
          - pattern: $BUILD(...)
          - metavariable-regex: {metavariable: $BUILD, regex: '(?i)[\w.]*(url_for|reverse|(?<!is_)safe|absolute_ur[il]|url_path_join|urlencode|Form$|\.save$)'}
      - by-side-effect: true
        patterns:
          - pattern-inside: "$PARTS = $SPLIT($URL)\n...\nif <... $PARTS.$HOST ...>:\n  ..."
          - metavariable-regex: {metavariable: $HOST, regex: (netloc|hostname)$}
          - pattern: $SPLIT($URL)
          - focus-metavariable: $URL
    pattern-sinks:
      - patterns:
          - pattern-either: [{pattern: "$REDIRECT($URL, ...)"}, {pattern: "$REDIRECT(url=$URL, ...)"}, {pattern: "$REDIRECT(location=$URL, ...)"}]
          - metavariable-regex: {metavariable: $REDIRECT, regex: '([\w.]+\.)?(redirect|HttpResponse(Permanent)?Redirect|RedirectResponse|HTTP(Found|SeeOther|Redirect|MovedPermanently))$'}
          # A page may send its visitor back to itself.
          - metavariable-regex: {metavariable: $URL, regex: '(?!(self\.)?request\.(url|path|get_full_path\(\))$)'}
          - focus-metavariable: $URL

  - id: request-forgery.python-request
    languages: [python]
    metadata: {words: '\b(requests|httpx|urlopen|urlretrieve)\b'}
    severity: MEDIUM
    message: The request chooses what this server fetches, internal addresses included. Check the host against a list.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-sanitizers: *fixed-url
    pattern-sinks:
      - patterns:
          - pattern-either:
              - patterns:
                  - pattern-either:
                      - pattern: requests.$METHOD($URL, ...)
                      - pattern: requests.$METHOD(..., url=$URL, ...)
                      - pattern: httpx.$METHOD($URL, ...)
                  - metavariable-regex: {metavariable: $METHOD, regex: (get|post|put|patch|delete|head)$}
              - pattern: urllib.request.urlopen($URL, ...)
              - pattern: urllib.request.urlretrieve($URL, ...)
              - pattern: urllib2.urlopen($URL, ...)
          - focus-metavariable: $URL

  - id: insecure-cookie.python
    languages: [python]
    severity: LOW
    message: This cookie is also sent over plain HTTP, where others can read it. Pass secure=True.
    patterns:
      - pattern: $RESPONSE.set_cookie(..., secure=False, ...)
