# A finding needs a removed line that matches `safe`, and an added line in its place that
# matches `unsafe`. With no `unsafe`, the default is unsafe, so losing `safe` is enough.
# The regexes see a line's tokens with a space around each. A string has only its opening
# quote, which is always ", and has _ for white space. -> and :: are written as a dot.
swaps:
  # Comparisons that take the same time whatever the secret is.
  - kind: permission
    safe: ' (?:compare_digest|constant_?time_?(?:compare|eq\w*)|timing_?safe_?(?:equal|\w*cmp)|safe_?(?:str_cmp|compare|equals?)|secure_?compare|hmac \. Equal|CRYPTO_memcmp|sodium_memcmp|crypto_memneq|tsscmp) \('
    unsafe: ' (?:[=!]==?|(?:mem|strn?)cmp|Equal|equals|EqualFold) '
    any_case: true

  # Calls with an unsafe sibling.
  - {kind: setting, safe: ' (?:safe_load(?:_all)?|safeLoad(?:All)?|C?SafeLoader) ', unsafe: ' (?:(?:unsafe_|full_)?load(?:_all|All)?|C?(?:Full|Unsafe)?Loader) '}
  - {kind: setting, safe: ' (?:literal_eval|json \. loads?|JSON \. parse) ', unsafe: ' (?:eval|Function|pickle \. loads?) \('}
  - {kind: setting, safe: ' (?:execFile|spawn)(?:Sync)? \(', unsafe: '(?<!/) exec(?:Sync)? \(', languages: [js]}
  - {kind: setting, safe: ' defusedxml ', unsafe: ' (?:xml|lxml) '}
  - {kind: setting, safe: ' (?:Immutable)?SandboxedEnvironment \(', unsafe: ' (?:Environment|Template) \('}
  - {kind: setting, safe: ' (?:mkstemp|NamedTemporaryFile|mkdtemp) \(', unsafe: ' (?:mktemp|tmpnam|tempnam) \('}
  - {kind: setting, safe: ' (?:secrets \.|SystemRandom|urandom|randomBytes|getRandomValues|randomUUID|"crypto/rand|getrandom|RAND_bytes) ', unsafe: ' (?:random \. \w+|Math \. random|"math/rand|rand \() '}
  - {kind: setting, safe: ' Object \. create \( null \) ', unsafe: ' [=:|(,]+ \{ \} '}
  - {kind: escape, safe: ' "html/template ', unsafe: ' "text/template '}
  - {kind: escape, safe: ' \. (?:textContent|innerText) \+?= | createTextNode ', unsafe: ' \. (?:inner|outer)HTML \+?= | insertAdjacentHTML '}
  - {kind: escape, safe: ' \. text \( [^)]', unsafe: ' \. (?:html|append) \( [^)]', languages: [js]}
  - {kind: escape, safe: ' (?:execute|query|Query\w*|Exec\w*|raw) \( "\S*(?:%s|\?|\$\d)\S* , ', unsafe: ' (?:execute|query|Query\w*|Exec\w*|raw) \( (?:"\S* (?:%|\+|\. format)|fmt \. Sprintf) '}
  - {kind: escape, safe: ' format_html(?:_join)? \(', unsafe: ' (?:mark_safe|Markup) \('}
  - {kind: validation, safe: ' (?:send_from_directory|safe_join|SecureJoin) \(', unsafe: ' (?:send_file|join|Join) \('}
  - {kind: validation, safe: ' fullmatch \(', unsafe: ' (?:match|search) \('}
  - {kind: validation, safe: ' (?:startswith|startsWith|HasPrefix) \( [^)]{0,200}\+ (?:"/|[\w .]*(?:sep|Separator))', unsafe: ' (?:startswith|startsWith|HasPrefix) \( (?![^+]{0,200}\+)'}
  - {kind: permission, safe: ' (?:jwt|jws) \. verify \(', unsafe: ' (?:jwt|jws) \. decode \('}
  # A promise is always true, and its rejection stops nothing.
  - {kind: permission, safe: ' await (?:\w+ \. )*(?:is|has|can|check|verify)(?:Admin|Auth|Perm|Access|Owner|Role|Password)\w* \(', unsafe: ' (?:is|has|can|check|verify)(?:Admin|Auth|Perm|Access|Owner|Role|Password)\w* \(', languages: [js]}
  - {kind: permission, safe: ' Parse(?:WithClaims)? \(', unsafe: ' ParseUnverified \('}
  - {kind: permission, safe: ' Is(?:Authenticated|AdminUser)\w* ', unsafe: ' AllowAny '}
  - {kind: bounds, safe: ' v?snprintf \(', unsafe: ' v?sprintf \('}
  - {kind: bounds, safe: ' str[nl](?:cpy|cat) \(| str(?:cpy|cat)_s \(| strscpy \(| snprintf \(', unsafe: ' str(?:cpy|cat) \('}
  - {kind: bounds, safe: ' (?:str[nl](?:cpy|cat)|memcpy) \( .{0,200} sizeof ', unsafe: ' (?:str[nl](?:cpy|cat)|memcpy) \( .{0,200} strlen \('}
  - {kind: bounds, safe: ' (?:strnlen|strndup|fgets) \(', unsafe: ' (?:strlen|strdup|gets) \('}
  - {kind: bounds, safe: ' \w*(?:calloc|alloc_?array) \(', unsafe: ' \w*(?:malloc|realloc) \( .{0,200} \* '}
  - {kind: bounds, safe: ' \. at \(', unsafe: ' \[ ', languages: [c]}
  - {kind: bounds, safe: ' Buffer \. (?:alloc|from) \(', unsafe: ' (?:allocUnsafe|new Buffer) \('}

  # Options that protect when they are on.
  - kind: setting
    safe: ' "?(?:\w*(?:verify(?:_\w+)?|auto_?escape|escape(?:_?html)?|saniti[sz]e\w*|secure|http_?only|csrf\w*)|check_hostname|reject_?unauthorized|strict_?ssl|context_?isolation|web_?security|sandbox|weights_only|no_network|(?:require|enable)_?auth\w*)(?<!insecure)(?<!skipverify)(?<!skip_verify)(?<!unescape) (?:\] )?[=:] true '
    unsafe: ' "?(?:\w*(?:verify(?:_\w+)?|auto_?escape|escape(?:_?html)?|saniti[sz]e\w*|secure|http_?only|csrf\w*)|check_hostname|reject_?unauthorized|strict_?ssl|context_?isolation|web_?security|sandbox|weights_only|no_network|(?:require|enable)_?auth\w*)(?<!insecure)(?<!skipverify)(?<!skip_verify)(?<!unescape) (?:\] )?[=:] false '
    any_case: true
  - {kind: setting, safe: ' "?(?:auto_?escape|http_?only|weights_only|check_hostname) (?:\] )?[=:] true | resolve_entities = false | filter = "data ', any_case: true}
  - {kind: setting, safe: ' (?:CERT_REQUIRED|SSL_VERIFY_PEER|RequireAndVerifyClientCert|RejectPolicy) ', unsafe: ' (?:CERT_NONE|CERT_OPTIONAL|SSL_VERIFY_NONE|NoClientCert|RequestClientCert|RequireAnyClientCert|AutoAddPolicy) '}

  # Options that protect when they are off.
  - kind: setting
    safe: ' "?(?:\w*(?:insecure|unsafe|skip_?(?:verify|auth))\w*|shell|resolve_entities|noent|node_?integration|trust_remote_code|allow_?(?:pickle|prototypes|dangerous\w*)) (?:\] )?[=:] false '
    unsafe: ' "?(?:\w*(?:insecure|unsafe|skip_?(?:verify|auth))\w*|shell|resolve_entities|noent|node_?integration|trust_remote_code|allow_?(?:pickle|prototypes|dangerous\w*)) (?:\] )?[=:] true '
    any_case: true
