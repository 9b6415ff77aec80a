rules:
  - id: path-traversal.js-request
    languages: [js, ts]
    metadata: {words: 'File|unlink|\b(rm|mv|fs)(\b|Sync|dir)|readdir|Stream|sendfile|download'}
    severity: HIGH
    message: This path comes from the request, so '../' reaches other files. Resolve it, and check that it stays in its directory.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-sanitizers: &confined
      - *number
      - *checked
      - {exact: true, pattern: $PATHS.basename(...)}
      - patterns:
          - pattern: $CLEAN(...)
          - metavariable-regex: {metavariable: $CLEAN, regex: '(?i)[\w.]*(saniti[sz]e|safe(Join|Path)|resolvePath$)'}
      - by-side-effect: true
        patterns:
          - pattern-either:
              - pattern: $PATH.$HAS("=~/.?\.\./")
              - patterns:
                  - pattern-either: [{pattern: $PATH.startsWith($ROOT)}, {pattern: $PATH.indexOf($ROOT)}, {pattern: "$PATHS.relative($ROOT, $PATH)"}]
                  - metavariable-regex: {metavariable: $ROOT, regex: '[\w`]|["'']/.+/'}
              - patterns:
                  - pattern: $REGEX.test($PATH)
                  - metavariable-regex: {metavariable: $REGEX, regex: '/.*\\\.\\\.|/\^\[.*\$/'}
          - focus-metavariable: $PATH
    pattern-sinks:
      - patterns:
          - pattern-either: [{pattern: "$MODULE.$USE($PATH, ...)"}, {pattern: "$USE($PATH, ...)"}]
          - metavariable-regex: {metavariable: $USE, regex: "(readFile|writeFile|appendFile|unlink|rm|rmdir|readdir|copyFile|createReadStream|createWriteStream|send[Ff]ile|download|mv)(Sync|Async)?$"}
          - pattern-not: "$MODULE.$USE($PATH, ..., {root: $ROOT}, ...)"
          - focus-metavariable: $PATH
      - patterns:
          - pattern: fs.$USE($PATH, ...)
          - metavariable-regex: {metavariable: $USE, regex: "(l?stat|exists|open|mkdir|rename)(Sync|Async)?$"}
          - focus-metavariable: $PATH

  - id: path-traversal.js-archive
    languages: [js, ts]
    metadata: {words: 'entryName|entry\.(fileName|pipe)|linkname|linkpath|["\x27]entry["\x27]'}
    severity: MEDIUM
    message: An archive chooses this path, so an entry named '../x' is written outside the directory. Resolve the path, and check that it stays inside.
    mode: taint
    options: *options
    pattern-sources:
      - pattern-either: [{pattern: $ENTRY.entryName}, {pattern: entry.fileName}, {pattern: header.linkname}, {pattern: $ENTRY.linkpath}]
      - patterns:
          - pattern-either:
              - pattern-inside: $ARCHIVE.on("entry", function ($ENTRY, ...) {...})
              - patterns:
                  - pattern-inside: function (..., $ENTRY, ...) {... <... $ENTRY.pipe(...) ...>; ...}
                  - metavariable-regex: {metavariable: $ENTRY, regex: entry$}
          - pattern-either: [{pattern: $ENTRY.path}, {pattern: $ENTRY.name}]
    pattern-sanitizers: *confined
    pattern-sinks:
      - patterns:
          - pattern-either: [{pattern: "$MODULE.$USE($PATH, ...)"}, {pattern: "$USE($PATH, ...)"}]
          - metavariable-regex: {metavariable: $USE, regex: '(writeFile\w*|createWriteStream|Writer|mkdirp?|(sym)?link)(Sync)?$'}
          - focus-metavariable: $PATH
