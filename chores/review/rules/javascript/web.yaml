rules:
  - id: cross-site-scripting.js-response
    languages: [js, ts]
    metadata: {words: '\.\s*(send|end|write)\b'}
    severity: HIGH
    message: Data from the request is sent back as HTML, which allows cross-site scripting. Escape it, or answer with JSON.
    mode: taint
    # A call may escape it, or look something else up by it.
    options: {taint_assume_safe_functions: true, taint_assume_safe_indexes: true}
    pattern-sources:
      - *fields
      - *address
      - *getters
      - *routed
      - *served
      - label: TEXT
        requires: __SOURCE__
        pattern-either: [{pattern: "`...${$VALUE}...`"}, {pattern: $A + $B}]
    pattern-propagators:
      - patterns:
          - pattern: $TO = $DECODE($FROM, ...)
          - metavariable-regex: {metavariable: $DECODE, regex: '(decodeURI\w*|unescape|String|(url|path|querystring)\.\w+)$'}
        from: $FROM
        to: $TO
    pattern-sanitizers: [*number]
    pattern-sinks:
      - requires: TEXT
        patterns:
          - patterns:
              - pattern-either: [{pattern: $RESPONSE.send($HTML)}, {pattern: $RESPONSE.end($HTML)}, {pattern: $RESPONSE.write($HTML)}]
              - metavariable-regex: {metavariable: $RESPONSE, regex: '(res|resp|response|reply)\b(?!.*text/plain)'}
          - pattern-not-inside: $ANY.setHeader($NAME, "=~/text.plain|json/"); ...
          - pattern-not-inside: '$ANY.writeHead($STATUS, {"Content-Type": "=~/text.plain|json/"}); ...'
          - focus-metavariable: $HTML

  - id: cross-site-scripting.js-file-name
    languages: [js, ts]
    metadata: {words: 'readdir'}
    severity: MEDIUM
    message: A file's name is written into the page, so whoever can name a file can run script. Escape the name.
    mode: taint
    options: *options
    pattern-sources:
      - pattern: $FS.readdirSync(...)
      - pattern: await $FS.readdir(...)
      - patterns:
          - pattern: $FS.readdir(..., function ($ERROR, $NAMES) {...})
          - focus-metavariable: $NAMES
    pattern-propagators:
      - {pattern: "$NAMES.$EACH(function ($NAME, ...) {...})", from: $NAMES, to: $NAME}
      - {pattern: '$LIST.push(..., $NAME, ...)', from: $NAME, to: $LIST}
    pattern-sanitizers: [*number, *escaped, {pattern: JSON.stringify(...)}]
    pattern-sinks:
      - patterns:
          - pattern-either: [{pattern: $A + $B}, {pattern: "`...`"}]
          - pattern-regex: (?i)["'`][^"'`\n]*<(?:a|li|td|div|span|p)\b.*
      - patterns:
          - pattern: $RESPONSE.$SEND($HTML)
          - metavariable-regex: {metavariable: $RESPONSE, regex: (res|resp|response)$}
          - metavariable-regex: {metavariable: $SEND, regex: (end|write)$}
          - focus-metavariable: $HTML

  - id: cross-site-scripting.js-location
    languages: [js, ts]
    metadata: {words: '\b(location|document\.(URL|referrer)|window\.name)\b'}
    severity: HIGH
    message: Text from the page's address is inserted as HTML, so a link can run script. Use textContent.
    mode: taint
    options: *options
    pattern-sources:
      - patterns:
          - pattern-either: [{pattern: location.$PART}, {pattern: window.location.$PART}, {pattern: document.location.$PART}]
          - metavariable-regex: {metavariable: $PART, regex: *location-fields}
      - pattern-either: [{pattern: document.URL}, {pattern: document.referrer}, {pattern: window.name}]
    pattern-sanitizers:
      - *number
      - *escaped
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
              - pattern: $DOCUMENT.execCommand("=~/(?i)inserthtml/", $SHOW, $HTML)
              - pattern: $RANGE.createContextualFragment($HTML)
              - pattern: $SANITIZER.bypassSecurityTrustHtml($HTML)
          - focus-metavariable: $HTML
      - patterns:
          - pattern-either: [{pattern: $NODE.html($HTML)}, {pattern: jQuery($HTML)}, {pattern: $($HTML)}]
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

  - id: cross-site-scripting.js-markup
    languages: [js, ts]
    metadata: {words: '["\x27`]\s*<\w'}
    severity: MEDIUM
    message: A value is written into this HTML unescaped, which allows cross-site scripting if a user controls it. Set it with text() or attr(), or escape it.
    patterns:
      - pattern-either: [{pattern: $NODE.$INSERT($HTML)}, {pattern: $INSERT($HTML)}]
      - metavariable-regex: {metavariable: $INSERT, regex: '(\$|jQuery|html|append|prepend|before|after|replaceWith|wrap)$'}
      - metavariable-regex:
          metavariable: $HTML
          regex: |-
            (?isx) ["'`] \s* <\w .{0,2000}? (?: ["'] \s*\+\s*+ | \$\{ \s*+ )
            (?! ["'`\d] | [\w.$]* (?:escape|saniti[sz]e|encode) | [\w.$]* (?:class\w*|prefix|width|height|id|index|count|length|html|\bi) \b )

  - id: cross-site-scripting.js-page-text
    languages: [js, ts]
    metadata: {words: '\$\(|jQuery|\.html\('}
    severity: MEDIUM
    message: Text that was read from the page is parsed as HTML, which undoes its escaping. Insert it with text(), or look a selector up with find().
    mode: taint
    options: {taint_assume_safe_functions: true, taint_assume_safe_indexes: true}
    pattern-sources:
      - exact: true
        pattern-either:
          - pattern: $NODE.text()
          - pattern: $NODE.val()
          - pattern: $NODE.attr("=~/href|title|alt|data-/")
          - pattern: $NODE.getAttribute("=~/href|title|alt|data-/")
    pattern-sanitizers: [{pattern: '"=~/[#.\[]/" + $REST'}]
    pattern-sinks:
      - patterns:
          - pattern-either: [{pattern: $NODE.html($HTML)}, {pattern: $($HTML)}, {pattern: jQuery($HTML)}]
          - focus-metavariable: $HTML

  - id: incomplete-escaping.js-first-only
    languages: [js, ts]
    severity: MEDIUM
    message: This replaces only the first occurrence, so a second one gets through. Use replaceAll, or a regular expression with the g flag.
    patterns:
      - pattern-either:
          - patterns:
              - pattern: $TEXT.replace($SPECIAL, $SAFE)
              - metavariable-regex: {metavariable: $SPECIAL, regex: '(["''])\\?[''"<>&\\]\1$|/(?:\\?[''"<>&\\]|\[[^]^]+\])/i?$'}
              - metavariable-regex: {metavariable: $SAFE, regex: '["''](?:\\\\|&#?\w+;|%\w\w|''{2}|"")'}
          - patterns:
              - pattern: $TEXT.replace($SPECIAL, $SAFE)
              - metavariable-regex: {metavariable: $SPECIAL, regex: '["'']\.\./?["'']$|/\\\.\\\.(?:\\/)?/$'}
              - metavariable-regex: {metavariable: $SAFE, regex: '(["''])\1$'}

  - id: incomplete-escaping.js-stripped
    languages: [js, ts]
    severity: MEDIUM
    message: What is left after this removal can form the same text again, as '<scr<script>ipt>' and '....//' do. Use an HTML sanitizer, or resolve the path and check it.
    patterns:
      - pattern-either:
          - pattern: $TEXT.replace($REGEX, "")
          - patterns:
              - pattern-inside: "$NAME = $REGEX;\n..."
              - pattern: $TEXT.replace($NAME, "")
      - metavariable-regex: {metavariable: $REGEX, regex: '(?i)/(?:.*<\(?script|\(?\\\.\\\.\\/\)?/g)'}

  - id: incomplete-escaping.js-scheme
    languages: [js, ts]
    severity: MEDIUM
    message: "This refuses 'javascript:' but not 'data:', which can carry a script too. Allow only the schemes that you need."
    patterns:
      - pattern-either:
          - pattern: $URL.indexOf("javascript:")
          - pattern: $URL.startsWith("javascript:")
          - pattern: $URL === "javascript:"
      - pattern-not-inside: <... "data:" ...>

  - id: open-redirect.js-request
    languages: [js, ts]
    metadata: {words: 'redirect|[Ll]ocation'}
    severity: MEDIUM
    message: The request chooses where this redirects, so a link to your site can lead to another, even as a path such as '//host'. Check the target's origin.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-sanitizers: [*number, *escaped, *checked, *fixed-host]
    pattern-sinks:
      - patterns:
          - pattern-either:
              - pattern: $RESPONSE.redirect($URL)
              - pattern: $RESPONSE.redirect($STATUS, $URL)
              - pattern: $RESPONSE.setHeader("=~/[Ll]ocation$/", $URL)
              - pattern: "$RESPONSE.writeHead($STATUS, {Location: $URL})"
          - focus-metavariable: $URL

  - id: request-forgery.js-request
    languages: [js, ts]
    metadata: {words: '\b(fetch|axios|got|needle|superagent|goto)\b|\brequest\s*(\(|\.(get|post|put|head)\b)|https?\.'}
    severity: MEDIUM
    message: The request chooses what this server fetches, internal addresses included. Check the host against a list.
    mode: taint
    options: *options
    pattern-sources: *arguments
    pattern-sanitizers: [*number, *escaped, *checked, *fixed-host]
    pattern-sinks:
      - patterns:
          - pattern-either:
              - patterns:
                  - pattern: $FETCH($URL, ...)
                  - pattern-not: $FETCH({...}, ...)
              - pattern: "$FETCH({url: $URL}, ...)"
              - pattern: "$FETCH({uri: $URL}, ...)"
              - pattern: "$FETCH({host: $URL}, ...)"
          - metavariable-regex:
              metavariable: $FETCH
              regex: (fetch|(axios|got|request|needle|superagent)(\.(get|post|put|head))?|https?\.(get|request)|page\.goto)$
          - focus-metavariable: $URL

  - id: cross-origin-access.js-request
    languages: [js, ts]
    severity: MEDIUM
    message: Every site is allowed to read this response with the user's cookies. Allow only origins from a list.
    pattern-either:
      - pattern: "cors({origin: true, credentials: true})"
      - patterns:
          - pattern: $RESPONSE.$SET("Access-Control-Allow-Origin", req.headers.origin)
          - pattern-not-inside: if (<... $CHECK(req.headers.origin) ...>) {...}
