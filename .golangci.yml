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
      # In tests, statuses read better as numbers and stubs have fixed results.
      - {path: _test\.go, linters: [usestdlibvars, unparam]}
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
