# Over minimal-values.yaml: every OAuth setting, though a real login has either a token or a token URL.
kafka:
  tls: {serverName: kafka.example.com}
  sasl:
    mechanism: OAUTHBEARER
    username: ledger
    password: {name: kafka-login, key: password}
    token: {name: kafka-login, key: token}
    tokenUrl: https://login.example.com/token
    scopes: [kafka, ledger]
    extensions: {logicalCluster: lkc-123, identityPoolId: pool-456}
