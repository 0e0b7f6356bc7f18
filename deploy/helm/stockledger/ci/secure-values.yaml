# Over minimal-values.yaml: TLS and a login for Kafka, a user for each command, HTTPS and monitoring.
kafka:
  tls:
    enabled: true
    ca: {name: certificates, key: ca.crt}
    cert: {name: certificates, key: tls.crt}
    key: {name: certificates, key: tls.key}
  sasl:
    mechanism: PLAIN
    username: nobody
    password: {name: kafka-login, key: password}
init:
  kafka: {sasl: {username: init}}
processor:
  kafka: {sasl: {username: process}}
server:
  kafka: {sasl: {username: serve}}
  readToken: {name: api-tokens, key: read}
  https:
    cert: {name: certificates, key: tls.crt}
    key: {name: certificates, key: tls.key}
monitoring:
  enabled: true
  serverTlsConfig:
    serverName: stock.example.com
    ca: {secret: {name: certificates, key: ca.crt}}
