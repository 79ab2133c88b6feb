version: "2"
run:
  timeout: 10m
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - gocyclo
    - intrange
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    # Imports point down. Each rule lists what a group may import of this module;
    # docs/architecture.md has the picture. Tests are exempt.
    depguard:
      rules:
        base:
          list-mode: lax
          files: ["**/internal/base/**", "!$test"]
          allow:
            - github.com/epochseal/epochseal/internal/base/
          deny: [{pkg: github.com/epochseal/epochseal/, desc: "base knows nothing of epochseal"}]
        messages:
          list-mode: lax
          files: ["**/messages/*.go", "!$test"]
          deny: [{pkg: github.com/epochseal/epochseal/, desc: "messages is plain data"}]
        persistence:
          list-mode: lax
          files: ["**/persistence/*.go", "!$test"]
          allow:
            - github.com/epochseal/epochseal/internal/base/
          deny: [{pkg: github.com/epochseal/epochseal/, desc: "persistence imports only base"}]
        format:
          list-mode: lax
          files: ["**/internal/format/**", "**/messages/proof/**", "!$test"]
          allow:
            - github.com/epochseal/epochseal/internal/base/
            - github.com/epochseal/epochseal/internal/format
            - github.com/epochseal/epochseal/messages$
          deny: [{pkg: github.com/epochseal/epochseal/, desc: "format and proof import only base, format and messages"}]
        source:
          list-mode: lax
          files: ["**/internal/source/**", "!$test"]
          allow:
            - github.com/epochseal/epochseal/internal/base/
            - github.com/epochseal/epochseal/internal/format
            - github.com/epochseal/epochseal/messages$
            - github.com/epochseal/epochseal/internal/source
          deny: [{pkg: github.com/epochseal/epochseal/, desc: "source imports only format, and what format may"}]
        archive:
          list-mode: lax
          files: ["**/internal/archive/**", "!$test"]
          allow:
            - github.com/epochseal/epochseal/internal/base/
            - github.com/epochseal/epochseal/internal/format
            - github.com/epochseal/epochseal/messages$
            - github.com/epochseal/epochseal/internal/archive
          deny: [{pkg: github.com/epochseal/epochseal/, desc: "archive imports only format, and what format may"}]
        bus:
          list-mode: lax
          files: ["**/internal/bus/**", "!$test"]
          allow:
            - github.com/epochseal/epochseal/internal/base/
            - github.com/epochseal/epochseal/internal/format
            - github.com/epochseal/epochseal/messages$
            - github.com/epochseal/epochseal/internal/bus
          deny: [{pkg: github.com/epochseal/epochseal/, desc: "bus imports only format, and what format may"}]
        zk:
          list-mode: lax
          files: ["**/internal/zk/**", "!$test"]
          allow:
            - github.com/epochseal/epochseal/internal/base/
            - github.com/epochseal/epochseal/internal/format
            - github.com/epochseal/epochseal/messages$
          deny: [{pkg: github.com/epochseal/epochseal/, desc: "zk imports only format, and what format may"}]
        ledger:
          list-mode: lax
          files: ["**/internal/ledger/**", "!$test"]
          allow:
            - github.com/epochseal/epochseal/internal/base/
            - github.com/epochseal/epochseal/internal/format
            - github.com/epochseal/epochseal/messages$
            - github.com/epochseal/epochseal/internal/archive
            - github.com/epochseal/epochseal/internal/ledger
          deny: [{pkg: github.com/epochseal/epochseal/, desc: "ledger imports only archive, and what archive may"}]
        read:
          list-mode: lax
          files: ["**/internal/read/**", "!$test"]
          allow:
            - github.com/epochseal/epochseal/internal/base/
            - github.com/epochseal/epochseal/internal/format
            - github.com/epochseal/epochseal/messages$
            - github.com/epochseal/epochseal/internal/source
            - github.com/epochseal/epochseal/internal/archive
            - github.com/epochseal/epochseal/internal/ledger
            - github.com/epochseal/epochseal/internal/bus
            - github.com/epochseal/epochseal/internal/read/
          deny: [{pkg: github.com/epochseal/epochseal/, desc: "a verifier holds no writer's code, and takes adapters as arguments"}]
        write:
          list-mode: lax
          files: ["**/internal/write/**", "!$test"]
          allow:
            - github.com/epochseal/epochseal/internal/base/
            - github.com/epochseal/epochseal/internal/format
            - github.com/epochseal/epochseal/messages$
            - github.com/epochseal/epochseal/internal/source
            - github.com/epochseal/epochseal/internal/archive
            - github.com/epochseal/epochseal/internal/ledger
            - github.com/epochseal/epochseal/internal/bus
            - github.com/epochseal/epochseal/internal/write/
            - github.com/epochseal/epochseal/persistence$
          deny: [{pkg: github.com/epochseal/epochseal/, desc: "write imports neither read nor what puts a process together"}]
        workspace:
          list-mode: lax
          files: ["**/internal/workspace/**", "!$test"]
          allow:
            - github.com/epochseal/epochseal/internal/base/
            - github.com/epochseal/epochseal/internal/format
            - github.com/epochseal/epochseal/messages$
            - github.com/epochseal/epochseal/internal/source
            - github.com/epochseal/epochseal/internal/archive
            - github.com/epochseal/epochseal/internal/ledger
            - github.com/epochseal/epochseal/internal/bus
            - github.com/epochseal/epochseal/persistence$
          deny: [{pkg: github.com/epochseal/epochseal/, desc: "workspace imports only adapters"}]
        verify:
          list-mode: lax
          files: ["**/persistence/verify/**", "!$test"]
          allow:
            - github.com/epochseal/epochseal/internal/base/
            - github.com/epochseal/epochseal/internal/format
            - github.com/epochseal/epochseal/messages$
            - github.com/epochseal/epochseal/internal/source
            - github.com/epochseal/epochseal/internal/archive
            - github.com/epochseal/epochseal/internal/ledger
            - github.com/epochseal/epochseal/internal/bus
            - github.com/epochseal/epochseal/internal/read/
            - github.com/epochseal/epochseal/internal/workspace
            - github.com/epochseal/epochseal/persistence$
          deny: [{pkg: github.com/epochseal/epochseal/, desc: "a verifier holds no writer's code"}]
        actors:
          list-mode: lax
          files: ["**/actors/*.go", "!$test"]
          allow:
            - github.com/epochseal/epochseal/internal/base/
            - github.com/epochseal/epochseal/internal/format
            - github.com/epochseal/epochseal/messages$
            - github.com/epochseal/epochseal/internal/source
            - github.com/epochseal/epochseal/internal/archive
            - github.com/epochseal/epochseal/internal/ledger
            - github.com/epochseal/epochseal/internal/bus
            - github.com/epochseal/epochseal/internal/read/
            - github.com/epochseal/epochseal/internal/write/
            - github.com/epochseal/epochseal/internal/workspace
            - github.com/epochseal/epochseal/persistence$
          deny: [{pkg: github.com/epochseal/epochseal/, desc: "actors import neither app nor test helpers"}]
        app:
          list-mode: lax
          files: ["**/internal/app/**", "!$test"]
          allow:
            - github.com/epochseal/epochseal/internal/app/
            - github.com/epochseal/epochseal/internal/base/
            - github.com/epochseal/epochseal/internal/format
            - github.com/epochseal/epochseal/messages$
            - github.com/epochseal/epochseal/internal/source
            - github.com/epochseal/epochseal/internal/archive
            - github.com/epochseal/epochseal/internal/ledger
            - github.com/epochseal/epochseal/internal/bus
            - github.com/epochseal/epochseal/internal/read/
            - github.com/epochseal/epochseal/internal/write/
            - github.com/epochseal/epochseal/internal/workspace
            - github.com/epochseal/epochseal/persistence$
            - github.com/epochseal/epochseal/actors$
          deny: [{pkg: github.com/epochseal/epochseal/, desc: "app imports no test helpers"}]
        top:
          list-mode: lax
          files: ["**/cmd/**", "**/actors/pipeline/**", "!$test"]
          deny:
            - {pkg: github.com/epochseal/epochseal/internal/test, desc: "test helpers are for tests"}
            - {pkg: github.com/epochseal/epochseal/testkit, desc: "test helpers are for tests"}
    gocyclo:
      min-complexity: 25
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling
    rules:
      # staticcheck knows only the tag options of encoding/json.
      - linters: [staticcheck]
        text: 'SA5008.*embed'
      # These are deprecated for other programs, and serve our own command.
      - linters: [staticcheck]
        text: 'SA1019: actors\.(New)?System '
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/epochseal/epochseal
