# Joined into one regex, these find the taint sources below where semgrep cannot.
source-regex:
  - \.\s*(?:URL\s*\.\s*Query|(?:Post)?FormValue|FormFile|PathValue|Vars|URLParam|Param|QueryParam|PostForm|GetHeader|Header\s*\.\s*Get)\s*\(
  - '|\b(?:c|ctx)\.(?:Query|Params)\(":?\w+"\)|\b(?:r|req)\.(?:URL\.Path|RequestURI|Form)\b'

# A file with none of these has no request in it, so the rules about requests skip it.
request-words: '\b(Request|URL|gin|Vars|(Default)?Query|\w*Params?|\w*Form\w*|PathValue|\w*Bind\w*|BodyParser)\b'

options: &options {taint_assume_safe_numbers: true, taint_assume_safe_booleans: true, taint_assume_safe_indexes: true}

request: &request
  - exact: true
    pattern-either:
      - pattern: $R.URL.Query()
      - pattern: $R.FormValue(...)
      - pattern: $R.PostFormValue(...)
      - pattern: $R.FormFile(...)
      - pattern: $R.PathValue(...)
      - pattern: "($R : *http.Request).Header"
      - pattern: "($R : *http.Request).Form"
      - pattern: "($R : *http.Request).PostForm"
      - pattern: "($R : *http.Request).RequestURI"
      - pattern: "($R : *http.Request).URL.Path"
      - pattern: "($R : *http.Request).Referer()"
      - pattern: mux.Vars(...)
      - pattern: chi.URLParam(...)
      - pattern: "($C : *gin.Context).GetHeader(...)"
      - pattern: "($C : *gin.Context).Query(...)"
      - pattern: "($C : *gin.Context).Param(...)"
      - pattern: "($C : *gin.Context).PostForm(...)"
      # Echo, Fiber, Macaron and others call their request a context.
      - patterns:
          - pattern: $C.$GET("$NAME", ...)
          - metavariable-regex: {metavariable: $C, regex: (c|ctx)$}
          - metavariable-regex: {metavariable: $GET, regex: (Query|DefaultQuery|QueryParam|Params?|FormString)$}
          - metavariable-regex: {metavariable: $NAME, regex: '\S+$'}
  - by-side-effect: only
    patterns:
      - pattern-either:
          - pattern: "json.NewDecoder(($R : *http.Request).Body).Decode(&$VALUE)"
          - pattern: $C.ShouldBindJSON(&$VALUE)
          - pattern: $C.ShouldBind(&$VALUE)
          - pattern: $C.BindJSON(&$VALUE)
          - pattern: $C.BodyParser(&$VALUE)
          - pattern: c.Bind(&$VALUE)
      - focus-metavariable: $VALUE

# An exact sanitizer cleans only its result, and not a call that is nested in it.
number: &number
  exact: true
  pattern-either: [{pattern: strconv.Atoi(...)}, {pattern: strconv.ParseInt(...)}, {pattern: strconv.ParseUint(...)}, {pattern: len(...)}]

escaped: &escaped
  patterns:
    - pattern: $CLEAN(...)
    - metavariable-regex: {metavariable: $CLEAN, regex: '(?i)[\w.]*(saniti[sz]e|(?<!un)escape|(?<!un)quote|encode|secure|(?<!is|un)safe)'}

# The code asks a function whether the value is allowed.
checked: &checked
  by-side-effect: true
  patterns:
    - pattern: $CHECK(..., $VALUE, ...)
    - metavariable-regex: {metavariable: $CHECK, regex: '(?i)[\w.]*(valid|is\w*(safe|local|same|within)|allowed|slices\.Contains)'}
    - focus-metavariable: $VALUE

# What a store gives for a value is not that value.
looked-up: &looked-up
  exact: true
  patterns:
    - pattern: $STORE.$FIND(...)
    - metavariable-regex: {metavariable: $FIND, regex: '(Get|Find|Load|Lookup)[A-Z]\w*$(?<!GetHeader)'}

# Text that begins with a constant, which fixes a URL's host.
fixed-host: &fixed-host
  patterns:
    - pattern-either: [{pattern: $START + $REST}, {pattern: fmt.Sprintf(...)}]
    - pattern-regex: (?:fmt\.Sprintf\(|\b[\w.()]+\s*\+\s*)?"(?:https?://[\w.:-]+/|(?:%s)?/\w).*
