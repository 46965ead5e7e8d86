version: "2"
linters:
  default: standard
  enable: [bodyclose, errorlint, misspell, nolintlint, revive, rowserrcheck, unconvert, unparam, usestdlibvars]
  settings:
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: unused-parameter
  exclusions:
    presets: [std-error-handling]
    rules:
      # Tables of statuses read better as numbers.
      - {path: _test\.go, linters: [usestdlibvars]}
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
