package checkpoint

import (
	"bytes"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
)

// ReadPrivateKey reads an Ed25519 key from a PEM file.
func ReadPrivateKey(path string) (ed25519.PrivateKey, error) {
	const command = "openssl genpkey -algorithm ed25519 -out FILE"
	return readKey[ed25519.PrivateKey](path, "PRIVATE KEY", x509.ParsePKCS8PrivateKey, command)
}

// ReadPublicKey reads an Ed25519 public key from a PEM file.
func ReadPublicKey(path string) (ed25519.PublicKey, error) {
	const command = "openssl pkey -in PRIVATE-KEY -pubout -out FILE"
	return readKey[ed25519.PublicKey](path, "PUBLIC KEY", x509.ParsePKIXPublicKey, command)
}

func readKey[Key ed25519.PrivateKey | ed25519.PublicKey](
	path, blockType string, parse func([]byte) (any, error), command string,
) (Key, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	block, _ := pem.Decode(bytes.TrimPrefix(content, []byte("\ufeff")))
	if block == nil {
		return nil, fmt.Errorf("%s is not a PEM file; make a key with `%s`", path, command)
	}
	if block.Type != blockType {
		return nil, fmt.Errorf("%s is of type %.40q, not %q; make one with `%s`", path, block.Type, blockType, command)
	}
	parsed, err := parse(block.Bytes)
	key, isEd25519 := parsed.(Key)
	if err != nil || !isEd25519 {
		return nil, fmt.Errorf("%s is not an Ed25519 key; make one with `%s`", path, command)
	}
	return key, nil
}
