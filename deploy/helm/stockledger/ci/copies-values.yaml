# Over minimal-values.yaml: a scheduled export, and signed checkpoints.
export:
  enabled: true
server:
  checkpointKey: {name: checkpoint, key: private.pem}
  replayEvery: 1s
