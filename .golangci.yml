version: "2"

run:
  timeout: 15m

linters:
  default: none
  # govet is absent because `make lint` runs the toolchain's own.
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - durationcheck
    - errcheck
    - errorlint
    - gocheckcompilerdirectives
    - gochecknoinits
    - gocritic
    - ineffassign
    - makezero
    - misspell
    - nilnesserr
    - nolintlint
    - nosprintfhostport
    - revive
    - staticcheck
    - unconvert
    - unused
    - usestdlibvars
    - wastedassign
  settings:
    errcheck:
      # A failed write to a terminal or a log has nowhere to be reported.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: exported
          arguments: [disableStutteringCheck]
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-declaration
    staticcheck:
      # ST1005: errors may start with a name such as Helm. QF: matters of taste.
      checks: [all, -ST1005, -QF*]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
