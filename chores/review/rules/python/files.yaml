rules:
  - id: unsafe-deserialization.python-request
    languages: [python]
    metadata: {words: '(?i)pickle|marshal|dill|yaml|torch'}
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
                  - pattern: cloudpickle.$LOAD($DATA, ...)
                  - pattern: dill.$LOAD($DATA, ...)
              - metavariable-regex: {metavariable: $LOAD, regex: "loads?$"}
              - pattern-not: $MODULE.loads($MODULE.dumps(...))
          - pattern: jsonpickle.decode(...)
          - pattern: numpy.load(..., allow_pickle=True, ...)
          - pattern: torch.load(..., weights_only=False, ...)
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

  - id: xml-external-entity.python
    languages: [python]
    severity: MEDIUM
    message: This parser loads external entities, so a document can read local files or reach internal hosts. Turn that off, or use defusedxml.
    pattern-either:
      - pattern: $PARSER.setFeature(xml.sax.handler.feature_external_ges, True)
      - pattern: $ETREE.XMLParser(..., resolve_entities=True, ...)
      - pattern: $ETREE.XMLParser(..., no_network=False, ...)

  - id: path-traversal.python-request
    languages: [python]
    metadata: {words: '\b(open|os|shutil|send_file|send_from_directory|FileResponse|(read|write)_(text|bytes)|unlink|iterdir|exists)\b'}
    severity: HIGH
    message: This path comes from the request, so '../' reaches other files. Resolve it, and check that it stays in its directory.
    mode: taint
    options: *options
    pattern-sources: *request
    pattern-propagators: *containers
    pattern-sanitizers: &confined
      - *number
      - *checked
      - *looked-up
      - exact: true
        patterns:
          - pattern-either: [{pattern: $CLEAN(...)}, {pattern: $MODULE.$CLEAN(...)}]
          - metavariable-regex: {metavariable: $CLEAN, regex: '(.*\.)?(secure_filename|safe_join|basename|saniti[sz]e\w*)$'}
      - by-side-effect: true
        patterns:
          - pattern-either:
              - pattern: '"=~/\.\./" in $PATH'
              - pattern: $PATH.is_relative_to(...)
              - pattern: $PATH.relative_to(...)
              - pattern: os.path.commonpath([..., $PATH, ...])
              - patterns:
                  - pattern-either: [{pattern: $PATH.startswith($ROOT)}, {pattern: str($PATH).startswith($ROOT)}]
                  - pattern-inside: "$PATH = $RESOLVED\n..."
                  - metavariable-regex: {metavariable: $RESOLVED, regex: '(?s).*\b(realpath|abspath|normpath|resolve)\('}
          - focus-metavariable: $PATH
    pattern-sinks: &files
      - patterns:
          - pattern-either:
              - pattern: open($PATH, ...)
              - pattern: send_file($PATH, ...)
              - pattern: flask.send_file($PATH, ...)
              - pattern: flask.send_from_directory($PATH, ...)
              - pattern: FileResponse($PATH, ...)
              - pattern: $WEB.FileResponse($PATH, ...)
              - pattern: $UPLOAD.save(<... os.path.join(..., $PATH) ...>)
              - pattern: shutil.$COPY(..., $PATH, ...)
              - patterns:
                  - pattern: $MODULE.$USE($PATH, ...)
                  - metavariable-regex: {metavariable: $MODULE, regex: (os|os\.path|io|codecs|aiofiles)$}
                  - metavariable-regex: {metavariable: $USE, regex: (open|remove|unlink|rmdir|rename|listdir|mkdir|makedirs|exists)$}
              - patterns:
                  - pattern: $PATH.$USE(...)
                  - metavariable-regex: {metavariable: $USE, regex: ((read|write)_(text|bytes)|unlink|iterdir|exists)$}
          - focus-metavariable: $PATH

  - id: path-traversal.python-tar
    languages: [python]
    severity: MEDIUM
    message: A member named '../x', or a link, is written outside the directory. Pass filter="data".
    mode: taint
    pattern-sources: [{pattern: tarfile.open(...)}, {pattern: tarfile.TarFile(...)}, {pattern: tarfile.TarFile.open(...)}]
    pattern-sinks:
      - patterns:
          - pattern-either: [{pattern: $ARCHIVE.extractall(...)}, {pattern: $ARCHIVE.extract(...)}]
          - pattern-not: $ARCHIVE.$EXTRACT(..., filter=$FILTER, ...)
          - pattern-not: $ARCHIVE.$EXTRACT(..., members=$CHOSEN, ...)
          - focus-metavariable: $ARCHIVE

  - id: path-traversal.python-archive
    languages: [python]
    metadata: {words: 'namelist|infolist|getmembers|getnames'}
    severity: MEDIUM
    message: An archive chooses this path, so a member named '../x' is written outside the directory. Use ZipFile.extract, or check the resolved path.
    mode: taint
    options: *options
    pattern-sources: [{pattern: $ARCHIVE.namelist()}, {pattern: $ARCHIVE.infolist()}, {pattern: $ARCHIVE.getmembers()}, {pattern: $ARCHIVE.getnames()}]
    pattern-sanitizers: *confined
    pattern-sinks: *files
