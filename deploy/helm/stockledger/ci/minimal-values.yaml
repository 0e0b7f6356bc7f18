# The least that an install needs.
image: {repository: registry.example.com/stockledger, tag: v1.0.0}
kafka:
  brokers: [kafka:9092]
server:
  writeToken: {name: api-tokens, key: write}
