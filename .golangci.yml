version: "2"
run:
  build-tags: [e2e]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, gocritic, lll, misspell, nilerr, unconvert, unparam, usestdlibvars]
  settings:
    lll: {line-length: 120, tab-width: 4}
  exclusions:
    presets: [std-error-handling]
    rules:
      # controller-gen reads a marker only on one line.
      - {linters: [lll], source: '^\s*// \+kubebuilder:'}
formatters:
  enable: [gofmt]
