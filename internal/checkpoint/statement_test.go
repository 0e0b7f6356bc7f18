package checkpoint

import (
	"crypto/ecdh"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

var testKey = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))

func isGood(text string) bool {
	signed, err := Read(strings.NewReader(text))
	return err == nil && signed.IsSignedBy(testKey.Public().(ed25519.PublicKey))
}

func TestASignatureCoversEveryByteOfItsStatementButWhiteSpace(t *testing.T) {
	encoded, err := Statement{ID: "c1", Logs: []Prefix{{Log: firstLog, Lines: 1, SHA256: hashOf("")}}}.Sign(testKey)
	require.NoError(t, err)
	text := string(encoded)
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	for _, same := range []string{text, wide, "\ufeff" + strings.ReplaceAll(text, ",", ",\r\n  ")} {
		require.True(t, isGood(same), same)
	}
	for at := range strings.IndexByte(text, '\n') {
		changed := []byte(text)
		changed[at] ^= 1
		require.False(t, isGood(string(changed)), "%s", changed)
	}
	require.False(t, isGood(text+text), "two checkpoints")
}

func TestAKeyOfTheWrongKindIsNamedAsSuch(t *testing.T) {
	write := func(blockType string, der []byte, err error) string {
		require.NoError(t, err)
		path := filepath.Join(t.TempDir(), "key.pem")
		require.NoError(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: blockType, Bytes: der}), 0o600))
		return path
	}
	der, err := x509.MarshalPKCS8PrivateKey(testKey)
	private := write("PRIVATE KEY", der, err)
	key, err := ReadPrivateKey(private)
	require.NoError(t, err)
	require.Equal(t, testKey, key)
	_, err = ReadPublicKey(private)
	require.ErrorContains(t, err, "-pubout")

	other, err := ecdh.X25519().NewPrivateKey(testKey.Seed())
	require.NoError(t, err)
	der, err = x509.MarshalPKCS8PrivateKey(other)
	_, err = ReadPrivateKey(write("PRIVATE KEY", der, err))
	require.ErrorContains(t, err, "is not an Ed25519 key")
}
