version: "2"
linters:
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - misspell
    - nilnesserr
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    # Each library stays behind the package whose job it is, and the core stays pure.
    depguard:
      rules:
        leveldb:
          files: ["!**/internal/store/*.go"]
          deny:
            - {pkg: github.com/syndtr/goleveldb, desc: only internal/store opens a database}
        franz-go:
          files:
            - "!$test"
            - "!**/internal/kafka/*.go"
            - "!**/internal/broker/**"
            - "!**/internal/registry/*.go" # for the schema registry's client
            - "!**/cluster/*.go" # for the type of a SASL mechanism
            - "!**/bench/*.go"
            - "!**/examples/**"
          deny:
            - {pkg: github.com/twmb/franz-go, desc: reach Kafka through internal/kafka}
        registry:
          files: ["!$test", "!**/internal/registry/*.go", "!**/bench/*.go"]
          deny:
            - {pkg: github.com/twmb/franz-go/pkg/sr, desc: reach a schema registry through internal/registry}
        avro:
          files: ["!$test", "!**/internal/avro/*.go", "!**/bench/*.go"]
          deny:
            - {pkg: github.com/twmb/avro, desc: read Avro through internal/avro}
        protobuf:
          files: ["!$test", "!**/internal/protobuf/*.go", "!**/bench/*.go"]
          deny:
            - {pkg: github.com/bufbuild/protocompile, desc: read Protobuf through internal/protobuf}
            - {pkg: google.golang.org/protobuf, desc: read Protobuf through internal/protobuf}
            - {pkg: google.golang.org/genproto, desc: read Protobuf through internal/protobuf}
        goka:
          files: ["!$test", "!**/internal/gokaio/*.go", "!**/view/*.go", "!**/bench/*.go"]
          deny:
            - {pkg: github.com/lovoo/goka, desc: reach Goka through internal/gokaio}
            - {pkg: github.com/IBM/sarama, desc: only Goka's builders need its types}
        pure:
          files: ["**/ledger/*.go", "**/internal/engine/*.go", "!$test"]
          list-mode: strict
          allow:
            - cmp
            - container/heap
            - crypto/sha256
            - encoding/binary
            - errors
            - fmt
            - hash
            - iter
            - maps
            - math
            - slices
            - strconv
            - strings
            - sync
            - time
            - github.com/stockledger/stockledger/ledger
    # State changes in one place, behind the idempotency guard.
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: '^(goka\.(Context|cbContext)\.(SetValue|Delete|Emit|Loopback)|state\.Store\.Stage)$'
          msg: "stages: only the Goka callback changes the group table"
        - pattern: '^(kafka\.Fence|state\.Store\.Committed)$'
          msg: "commits: only the processor and an import write in transactions"
        - pattern: '^time\.(Now|Since|Until|Sleep|After|AfterFunc|NewTimer|NewTicker|Tick)$'
          msg: "clock: the core is given the time"
  exclusions:
    presets: [std-error-handling]
    rules:
      - {linters: [forbidigo], path: '_test\.go$|^bench/'}
      - {linters: [forbidigo], text: "stages:", path: '^internal/gokaio/(processor|grouptable)\.go$'}
      - {linters: [forbidigo], text: "commits:", path: '^(processor/|internal/transfer/import)'}
      - {linters: [forbidigo], text: "clock:", path-except: '^(ledger|internal/(engine|simulator))/'}
formatters:
  enable: [gofmt]
issues:
  max-same-issues: 0
  max-issues-per-linter: 0
