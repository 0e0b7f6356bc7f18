version: "2"
linters:
  enable: [bodyclose, copyloopvar, depguard, errorlint, forbidigo, misspell, nilnesserr, unconvert, usestdlibvars, wastedassign]
  settings:
    # State changes in one place, behind the idempotency guard.
    depguard:
      rules:
        leveldb:
          files: ["!**/internal/store/*.go"]
          deny:
            - {pkg: github.com/syndtr/goleveldb, desc: only internal/store opens a local store}
        pure:
          files: ["**/ledger/*.go", "!$test"]
          list-mode: strict
          allow: [crypto/sha256, encoding/binary, fmt, hash/maphash, strings, time]
    forbidigo:
      analyze-types: true
      forbid:
        - {pattern: '^(goka\.(Context|cbContext)\.(SetValue|Delete|Emit|Loopback)|store\.Store\.Stage)$', msg: "decides: only partition.write changes the ledger"}
        - {pattern: '^(kgo\.TransactionalID|codec\.AppendEntry|store\.Store\.Committed)$', msg: "commits: only the processor package writes entries"}
        - {pattern: '^(kgo\.Client\.(Try)?Produce(Sync)?|goka\.NewEmitter)$', msg: "produces: produce through the processor or internal/flow"}
        - {pattern: '^store\.Store\.Apply(Stock)?$', msg: "folds: only a view folds committed records"}
  exclusions:
    presets: [std-error-handling]
    rules:
      - {linters: [forbidigo], path: '_test\.go$|^bench/'}
      - {linters: [forbidigo], text: "decides:", path: '^processor/partition\.go$'}
      - {linters: [forbidigo], text: "commits:", path: '^processor/'}
      - {linters: [forbidigo], text: "produces:", path: '^(processor/writer|internal/flow/(publish|sender)|internal/demo/demo)\.go$'}
      - {linters: [forbidigo], text: "folds:", path: '^view/'}
formatters:
  enable: [gofmt]
issues:
  max-same-issues: 0
  max-issues-per-linter: 0
