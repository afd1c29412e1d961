version: "2"
run:
  allow-parallel-runners: true
linters:
  default: standard
  enable: [bodyclose, errorlint, misspell, nolintlint, unconvert, unparam, usetesting, wastedassign]
  settings:
    errcheck:
      exclude-functions:
        - golang.org/x/sys/unix.Close
    usetesting:
      # Sandboxed tests need directories that another user can enter and that are not under /tmp.
      os-mkdir-temp: false
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
