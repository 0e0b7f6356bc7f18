package e2e

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/internal/transfer"
)

// successorOn returns a flow that is not created yet, and is to carry on with the rig's ledger.
func (r *rig) successorOn(brokers string) *rig {
	next := rigOn(r.t, brokers)
	r.mu.Lock()
	defer r.mu.Unlock()
	next.model = r.model
	return next
}

// successor is successorOn another cluster, if the tests make their own.
func (r *rig) successor() *rig {
	if realBrokers != "" {
		return r.successorOn(realBrokers)
	}
	return r.successorOn(embeddedBroker(r.t))
}

func (r *rig) exportTo(dir string, args ...string) transfer.Exported {
	r.t.Helper()
	return asJSON[transfer.Exported](r, 0, append([]string{"export", dir}, args...)...)
}

func (r *rig) importFrom(dir string, args ...string) transfer.Imported {
	r.t.Helper()
	return asJSON[transfer.Imported](r, 0, append([]string{"import", dir}, args...)...)
}

// wholeInput returns all that the input topic holds, to be sent again.
func (r *rig) wholeInput() (all []*kgo.Record) {
	r.read(r.input, func(record *kgo.Record) {
		all = append(all, &kgo.Record{Key: slices.Clone(record.Key), Value: slices.Clone(record.Value)})
	})
	return all
}

// valuesByKey returns each key's records in a topic, in order.
func (r *rig) valuesByKey(topic string) map[string][]string {
	values := map[string][]string{}
	r.readWritten(topic, func(record *kgo.Record) {
		values[string(record.Key)] = append(values[string(record.Key)], string(record.Value))
	})
	return values
}

// decidedOrders counts the orders that were placed and are no longer pending.
func (r *rig) decidedOrders() (n int) {
	isPending := func(record string) bool { return strings.Contains(record, `"state":"pending"`) }
	for _, records := range r.valuesByKey(r.name.Orders()) {
		if isPending(records[0]) && !isPending(records[len(records)-1]) {
			n++
		}
	}
	return n
}

// requireBeginsWith requires that each key's entries and each order's records begin with those of an older flow.
func (r *rig) requireBeginsWith(old *rig) {
	r.t.Helper()
	oldTopics := map[string]string{r.name.Table(): old.name.Table(), r.name.Orders(): old.name.Orders()}
	for topic, oldTopic := range oldTopics {
		values := r.valuesByKey(topic)
		for key, oldValues := range old.valuesByKey(oldTopic) {
			require.Equal(r.t, oldValues, values[key][:min(len(oldValues), len(values[key]))], "%s in %s", key, topic)
		}
	}
}

// An auditor has a pair of keys, in PEM files.
type auditor struct{ privateKey, publicKey string }

func newAuditor(t *testing.T) auditor {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	write := func(blockType string, der []byte, err error) string {
		require.NoError(t, err)
		path := filepath.Join(t.TempDir(), "key.pem")
		require.NoError(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: blockType, Bytes: der}), 0o600))
		return path
	}
	privateDER, errPrivate := x509.MarshalPKCS8PrivateKey(private)
	publicDER, errPublic := x509.MarshalPKIXPublicKey(public)
	return auditor{
		privateKey: write("PRIVATE KEY", privateDER, errPrivate), publicKey: write("PUBLIC KEY", publicDER, errPublic),
	}
}

// checkpoint returns the path of a new one.
func (a auditor) checkpoint(r *rig) string {
	r.t.Helper()
	path := filepath.Join(r.t.TempDir(), "checkpoint.json")
	require.NoError(r.t, os.WriteFile(path, []byte(r.ok("checkpoint", "--key", a.privateKey)), 0o600))
	return path
}

// verify requires that verify ends with a status.
func (a auditor) verify(r *rig, status int, checkpoint string, args ...string) transfer.Verdict {
	r.t.Helper()
	args = append([]string{"verify", "--checkpoint", checkpoint, "--public-key", a.publicKey}, args...)
	return asJSON[transfer.Verdict](r, status, args...)
}
