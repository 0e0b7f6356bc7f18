# Over minimal-values.yaml: a schema registry with a login and a private authority.
schemaRegistry:
  url: https://registry.example.com
  username: stockledger
  password: {name: registry-login, key: password}
  tls:
    ca: {name: certificates, key: ca.crt}
