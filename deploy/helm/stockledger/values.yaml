# See docs/deploying.md. A secret is always {name: SECRET, key: KEY}: one key of a Secret that already exists.

# Required. Build it from the Dockerfile.
image:
  repository: ""
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

flow: inventory

# init, processor, server and export can each lay a `kafka` of their own over this, to have a user of their own.
kafka:
  # Required, as HOST:PORT.
  brokers: []
  tls:
    # Any other setting here turns it on too.
    enabled: false
    serverName: ""
    # Secrets: a private authority, and a client certificate with its key.
    ca: {}
    cert: {}
    key: {}
  sasl:
    # PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER.
    mechanism: ""
    username: ""
    # Secrets: the password or OAuth client secret, or else an OAUTHBEARER token.
    password: {}
    token: {}
    tokenUrl: ""
    scopes: []
    extensions: {}

# For input in Avro or Protobuf.
schemaRegistry:
  url: ""
  username: ""
  # Secrets: that user's password, or else a bearer token.
  password: {}
  token: {}
  # Secrets: a private authority, and a client certificate with its key.
  tls: {ca: {}, cert: {}, key: {}}

# Runs `stockledger init` on install, before anything else starts.
init:
  enabled: true
  # Such as --partitions=12. Without that, a new flow has as many partitions as its input, or else 8.
  args: []
  timeoutSeconds: 1800
  kafka: {}
  resources:
    requests: {cpu: 100m, memory: 128Mi}

processor:
  replicas: 2
  # Keeps every partition's store on every processor, for a quick fail-over.
  standby: true
  # Becomes --memory and the memory request. The limit is half as much again. `resources` overrides either.
  memoryMiB: 512
  resources:
    requests: {cpu: 500m}
  disk: {size: 20Gi, storageClass: ""}
  # Such as --dedupe-retention=720h.
  args: []
  kafka: {}

server:
  replicas: 2
  # Secrets. At least one is required.
  readToken: {}
  writeToken: {}
  # Secrets: a certificate and its key, to serve HTTPS.
  https: {cert: {}, key: {}}
  # How often each server runs a dry replay. "" is never.
  replayEvery: 1h
  # Secret: an Ed25519 private key in PEM, with which those replays sign a checkpoint.
  checkpointKey: {}
  service: {type: ClusterIP, port: 8080, annotations: {}}
  memoryMiB: 512
  resources:
    requests: {cpu: 500m}
  # Holds the view, and a replay's temporary files.
  disk: {size: 40Gi, storageClass: ""}
  # Such as --allow-host=stock.example.com.
  args: []
  kafka: {}

# Runs `stockledger export` on a schedule, into a volume that outlasts the release.
export:
  enabled: false
  # In UTC.
  schedule: "17 * * * *"
  # Runs never overlap, so one that hangs must be ended for the next to start.
  timeoutSeconds: 21600
  memoryMiB: 512
  resources:
    requests: {cpu: 500m}
  disk: {size: 50Gi, storageClass: ""}
  # A PersistentVolumeClaim of your own, in place of `disk`.
  existingClaim: ""
  # The folder on that disk. The default is the flow's name.
  folder: ""
  args: []
  kafka: {}

# A ServiceMonitor and a PrometheusRule. They need the Prometheus Operator.
monitoring:
  enabled: false
  # The labels by which your Prometheus selects them.
  labels: {}
  interval: 15s
  # The ServiceMonitor's tlsConfig for servers that serve HTTPS.
  serverTlsConfig: {}

# For every pod.
pod:
  labels: {}
  annotations: {}
  serviceAccountName: ""
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}
  # Where the cluster assigns the ids, set the three to null.
  securityContext:
    runAsNonRoot: true
    runAsUser: 10001
    runAsGroup: 10001
    fsGroup: 10001
    fsGroupChangePolicy: OnRootMismatch
    seccompProfile: {type: RuntimeDefault}
