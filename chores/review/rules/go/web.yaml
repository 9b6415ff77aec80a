rules:
  - id: cross-site-scripting.go-request
    languages: [go]
    metadata: {words: 'template|["`][^"`]*<\w'}
    severity: HIGH
    message: Data from the request is sent back as HTML, which allows cross-site scripting. Pass it to an html/template as a string.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-sanitizers: [*number, *escaped, *looked-up]
    pattern-sinks:
      - pattern: template.HTML(...)
      - pattern: template.JS(...)
      - patterns:
          - pattern-either:
              - pattern: "fmt.Fprintf(($W : http.ResponseWriter), $TEXT, ..., $HTML, ...)"
              - pattern: "($W : http.ResponseWriter).Write([]byte(fmt.Sprintf($TEXT, ..., $HTML, ...)))"
              - pattern: "($W : http.ResponseWriter).Write([]byte($TEXT + $HTML + $REST))"
              - pattern: "$WRITE(($W : http.ResponseWriter), $TEXT + $HTML + $REST)"
          - metavariable-regex: {metavariable: $TEXT, regex: '(?s).*<\w'}
          - focus-metavariable: $HTML

  - id: cross-site-scripting.go-marked-safe
    languages: [go]
    severity: MEDIUM
    message: A value is written into HTML that is then marked as safe, so nothing escapes it. Pass it through html.EscapeString.
    patterns:
      - pattern-either:
          - pattern: template.HTML(fmt.Sprintf("=~/.*%[sv]/", ..., $VALUE, ...))
          - pattern: template.HTML("..." + $VALUE + $REST)
      - metavariable-regex: {metavariable: $VALUE, regex: '(?is)(?!["`\d]|.*(?:escape|saniti[sz]e|html))'}

  - id: open-redirect.go-request
    languages: [go]
    metadata: {words: 'Redirect|Location'}
    severity: MEDIUM
    message: The request chooses where this redirects, so a link to your site can lead to another, even as a path such as '//host'. Check the target's host.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-sanitizers: &fixed-url [*number, *escaped, *checked, *looked-up, *fixed-host]
    pattern-sinks:
      - patterns:
          - pattern-either:
              - pattern: http.Redirect($W, $R, $URL, $STATUS)
              - pattern: $C.Redirect($STATUS, $URL)
              - pattern: $C.Redirect($URL)
              - pattern: $W.Header().Set("Location", $URL)
          - focus-metavariable: $URL

  - id: request-forgery.go-request
    languages: [go]
    metadata: {words: 'http\.(Get|Head|Post|NewRequest)|net\.Dial'}
    severity: MEDIUM
    message: The request chooses what this server fetches, internal addresses included. Check the host against a list.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-sanitizers: *fixed-url
    pattern-sinks:
      - patterns:
          - pattern-either:
              - pattern: http.Get($URL)
              - pattern: http.Head($URL)
              - pattern: http.Post($URL, ...)
              - pattern: http.NewRequest($METHOD, $URL, $BODY)
              - pattern: http.NewRequestWithContext($CONTEXT, $METHOD, $URL, $BODY)
              - pattern: net.Dial($NETWORK, $URL)
          - focus-metavariable: $URL
