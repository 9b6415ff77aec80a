rules:
  - id: path-traversal.go-request
    languages: [go]
    metadata: {words: '\b(os|ioutil)\b|File'}
    severity: HIGH
    message: This path comes from the request, so '../' reaches other files. Open it with os.Root, or check it with filepath.IsLocal.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-sanitizers: &confined
      - *number
      - *escaped
      - *checked
      - *looked-up
      - pattern: filepath.Base(...)
      - pattern: path.Base(...)
      - pattern: $PATHS.Clean("/" + $PATH)
      - by-side-effect: true
        patterns:
          - pattern-either:
              - pattern: strings.Contains($PATH, "=~/\.\./")
              - pattern: filepath.Rel($ROOT, $PATH)
              - patterns:
                  - pattern-either: [{pattern: "strings.HasPrefix($PATH, $ROOT)"}, {pattern: "strings.HasPrefix(filepath.Clean($PATH), $ROOT)"}]
                  - metavariable-regex: {metavariable: $ROOT, regex: '\w|"\.\.'}
          - focus-metavariable: $PATH
    pattern-sinks: &files
      - patterns:
          - pattern-either: [{pattern: "os.$USE($PATH, ...)"}, {pattern: "ioutil.$USE($PATH, ...)"}]
          - metavariable-regex: {metavariable: $USE, regex: (Open|OpenFile|Create|ReadFile|WriteFile|ReadDir|Remove|RemoveAll|Mkdir|MkdirAll|Rename|Symlink)$}
          - focus-metavariable: $PATH
      - patterns:
          - pattern-either:
              - pattern: http.ServeFile($W, $R, $PATH)
              - pattern: c.File($PATH)
              - pattern: $C.SendFile($PATH, ...)
              - pattern: $C.FileAttachment($PATH, ...)
              - pattern: $C.SaveUploadedFile($UPLOAD, $PATH)
          - focus-metavariable: $PATH

  - id: path-traversal.go-archive
    languages: [go]
    metadata: {words: '\b(zip|tar)\b|\.File\s*\{|,\s*\w+\s*:=\s*\w+\.Next\('}
    severity: MEDIUM
    message: An archive chooses this path, so an entry named '../x' is written outside the directory. Check the name with filepath.IsLocal, or use os.Root.
    mode: taint
    options: *options
    pattern-sources:
      - pattern-either:
          - pattern: "($ENTRY : *zip.File).Name"
          - pattern: "($ENTRY : *tar.Header).Name"
          - patterns:
              - pattern-either:
                  - pattern-inside: "for {\n$ENTRY, $ERROR := $ARCHIVE.Next()\n...\n}"
                  - pattern-inside: for _, $ENTRY := range $ARCHIVE.File {...}
              - pattern-either: [{pattern: $ENTRY.Name}, {pattern: $ENTRY.Linkname}]
              - pattern-not-inside: "if <... $ENTRY.Name ...> {\n...\nreturn ...\n}\n...\n"
    pattern-sanitizers: *confined
    pattern-sinks: *files
