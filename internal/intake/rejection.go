package intake

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// maxOriginalBytes keeps a rejection, in base64, within a default Kafka record.
const maxOriginalBytes = 700 << 10

// Reject returns the rejection of a record that was read as item. Its key is the
// identity of the input record, so one that is written again counts once.
func Reject(f *flow.Flow, r *kafka.Record, item *engine.Item, fault *ledger.Fault, now time.Time) kafka.Record {
	value, _ := json.Marshal(ledger.Rejection{ // it has nothing that JSON cannot hold
		V:          ledger.RejectionVersion,
		Reason:     fault.Reason,
		Detail:     fault.Detail,
		Source:     item.Source,
		SellerID:   item.SellerID,
		SKU:        item.SKU,
		EventID:    item.EventID,
		RejectedAt: now,
		Original:   r.Value[:min(len(r.Value), maxOriginalBytes)],
		Truncated:  len(r.Value) > maxOriginalBytes,
	})
	key := fmt.Appendf(nil, "%s:%d:%d", f.InputID, item.Source.Partition, item.Source.Offset)
	if item.Source == ledger.NoSource {
		key = fmt.Appendf(nil, "%s:%d:%d", r.Topic, r.Partition, r.Offset)
	}
	return kafka.Record{Topic: f.Name.Rejected(), Partition: r.Partition % f.Partitions, Key: key, Value: value}
}
