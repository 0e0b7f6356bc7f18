// Package checkpoint signs a ledger's history so far, and checks a history against what was signed.
// Its forms are stored formats, and docs/proof.md has the recipe.
package checkpoint

import (
	"bytes"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/stockledger/stockledger/internal/archive"
	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/refusal"
)

// Version is the format version of a statement.
const Version = 1

// A Statement is what a checkpoint says: each log began with these lines.
type Statement struct {
	V      int       `json:"v"`
	Type   string    `json:"type"`
	ID     string    `json:"id"`
	Flow   flow.Name `json:"flow"`
	FlowID string    `json:"flowId"`
	// Generation is that flow's place among those that the ledger has been in, from 1.
	Generation int `json:"generation"`
	// TakenAt is by the signer's clock.
	TakenAt time.Time `json:"takenAt"`
	Logs    []Prefix  `json:"logs"`
}

// Entries counts the entries that the statement covers.
func (s Statement) Entries() (entries int64) {
	for _, prefix := range s.Logs {
		if prefix.Log.Kind == archive.Entries {
			entries += prefix.Lines
		}
	}
	return entries
}

// A Prefix stands for the first lines of a log, or for one seller's among them.
type Prefix struct {
	Log    archive.Log `json:"log"`
	Lines  int64       `json:"lines"`
	SHA256 string      `json:"sha256"`
	// Erasable is a second hash, which can still be checked after an erasure. A receipt has none.
	Erasable string `json:"erasableSha256,omitempty"`
}

type signatureLine struct {
	Signature []byte `json:"signature"`
}

// Sign returns the checkpoint: a line with the statement, and one with the signature of that line and its newline.
func (s Statement) Sign(key ed25519.PrivateKey) ([]byte, error) {
	s.V, s.Type = Version, evidence.TypeCheckpoint
	var signed bytes.Buffer
	lines := json.NewEncoder(&signed)
	if err := lines.Encode(s); err != nil {
		return nil, err
	}
	err := lines.Encode(signatureLine{Signature: ed25519.Sign(key, signed.Bytes())})
	return signed.Bytes(), err
}

// A Signed is a checkpoint that has been read.
type Signed struct {
	Statement
	line, signature []byte
}

// maxBytes is above the checkpoint of a thousand partitions in each of ten flows.
const maxBytes = 4 << 20

// Read reads a checkpoint. White space between its tokens does not matter, so it outlasts mail and editors.
func Read(r io.Reader) (*Signed, error) {
	text := transform.NewReader(io.LimitReader(r, maxBytes), unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	values := json.NewDecoder(text)
	var statement json.RawMessage
	var second signatureLine
	if err := errors.Join(values.Decode(&statement), values.Decode(&second)); err != nil || values.More() {
		return nil, errors.New("it is not a checkpoint, which is two lines of JSON: a statement and its signature")
	}
	var line bytes.Buffer
	_ = json.Compact(&line, statement) // it has been read as JSON
	line.WriteByte('\n')
	signed := &Signed{line: line.Bytes(), signature: second.Signature}
	err := json.Unmarshal(statement, &signed.Statement)
	switch {
	case signed.V > Version:
		return nil, refusal.New(refusal.NewerRelease, "the checkpoint is of a format that this release cannot read")
	case err != nil:
		return nil, fmt.Errorf("its statement cannot be read: %w", err)
	case signed.V != Version || signed.Type != evidence.TypeCheckpoint:
		return nil, errors.New("its first line is not a checkpoint's statement")
	}
	return signed, nil
}

// IsSignedBy reports whether the statement is as the owner of a key signed it.
func (s *Signed) IsSignedBy(key ed25519.PublicKey) bool {
	return ed25519.Verify(key, s.line, s.signature)
}
