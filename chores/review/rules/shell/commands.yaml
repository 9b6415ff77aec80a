rules:
  - id: download-piped-to-shell.bash
    languages: [bash]
    severity: MEDIUM
    message: A download is run unchecked. Save it, and check its hash first.
    pattern-either:
      - pattern: curl ... | sh ...
      - pattern: curl ... | bash ...
      - pattern: curl ... | sudo ... bash ...
      - pattern: curl ... | sudo ... sh ...
      - pattern: wget ... | sh ...
      - pattern: wget ... | bash ...
      - pattern: bash -c "$(curl ...)"
      - pattern: sh -c "$(curl ...)"

  - id: code-injection.bash-argument
    languages: [bash]
    severity: MEDIUM
    message: eval runs an argument of the script or function as code. Run the command directly, with its arguments quoted.
    patterns:
      - pattern-inside: eval ...
      - pattern-regex: \beval\s(?!set\s|"?\$\()[^'\n]*(?<!\\)\$\{?[1-9]\b

  - id: unsafe-removal.bash
    languages: [bash]
    severity: MEDIUM
    message: 'If the variable is empty, this removes everything under the root. Write it as "${name:?}".'
    patterns:
      - pattern-inside: rm ...
      - pattern-regex: \brm\s+-\w*[rR]\w*\s[^\n;&|]*?(?<=\s)"?\$(?:\w+|\{\w+\})"?/"?(?:\*|(?=\s|$))

  - id: tls-verification-off.bash
    languages: [bash]
    severity: MEDIUM
    message: Verification of the certificate is off, so anyone in between can change this download.
    pattern-either:
      - pattern: curl ... --insecure ...
      - pattern: curl ... -k ...
      - pattern: wget ... --no-check-certificate ...
