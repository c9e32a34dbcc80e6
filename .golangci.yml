version: "2"

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocritic
    - intrange
    - misspell
    - nolintlint
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    errcheck:
      exclude-functions: # these add to an error and return it for chaining
        - (*github.com/tfrepl/tfrepl/graphdsl/interp.Error).Hint
        - (*github.com/tfrepl/tfrepl/graphdsl/interp.Error).Suggest
        - (*github.com/tfrepl/tfrepl/graphdsl/syntax.Error).hint
  exclusions:
    presets:
      - std-error-handling # Close, Remove and printing

formatters:
  enable:
    - gofmt
    - goimports
    - golines
  settings:
    golines:
      max-len: 120
      tab-len: 4
      reformat-tags: false
      chain-split-dots: false
    goimports:
      local-prefixes:
        - github.com/tfrepl/tfrepl

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
