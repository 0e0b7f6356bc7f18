package e2e

import (
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

func (r *rig) sender() *client.Sender {
	sender, err := client.OpenSender(r.t.Context(), client.SenderConfig{Kafka: r.client.Config, Flow: string(r.name)})
	require.NoError(r.t, err)
	r.t.Cleanup(sender.Close)
	return sender
}

func TestSendingToAnInputThatIsGoneIsAnError(t *testing.T) {
	r := newFlow(t, 1)
	file := writeFile(t, "events.jsonl", mug("e1", 1).json())
	one := ledger.Event{EventID: "e2", SellerID: "acme", SKU: "MUG", DeltaQuantity: 1, EventTime: someDay}
	used, unused, server := r.sender(), r.sender(), r.view()
	require.NoError(t, used.Send(t.Context(), one))

	r.deleteTopic(r.input)
	r.createTopic(r.input, 1)
	require.Contains(t, r.run(1, "send", file).err, "deleted or recreated")
	require.ErrorContains(t, unused.Send(t.Context(), one), "deleted or recreated")
	require.NotEqual(t, http.StatusAccepted, server.call(http.MethodPost, "/v1/events", mug("e3", 1).json()).status)
	require.Zero(t, r.spans(r.input)[0].To)
	require.ErrorContains(t, used.Send(t.Context(), one), "deleted or recreated")

	r.deleteTopic(r.input)
	require.Contains(t, r.run(1, "send", file).err, "deleted or recreated")
}

func TestSendDoesNotTakeLostEventsForProcessed(t *testing.T) {
	for name, hasEvidence := range map[string]bool{"by the evidence": true, "without it": false} {
		t.Run(name, func(t *testing.T) {
			r := newFlow(t, 1)
			if !hasEvidence {
				r.deleteTopic(r.name.Evidence())
			}
			p := r.proxy()
			var looks atomic.Int32
			p.inject(func(req kmsg.Request, answered bool) bool {
				if after(kmsg.OffsetFetch)(req, answered) {
					looks.Add(1)
				}
				return false
			})
			_, wait := r.launch(mug("e1", 1).json(), "send", "--wait", "-", p.flag())
			eventually(t, "it waits for the processors", func() bool { return looks.Load() > 1 })
			r.deleteHead(r.input, 0, 1)
			if hasEvidence {
				r.process()
			} else {
				asAnOwner := kafka.Commit{Topic: r.input, Offset: 1, Note: flow.Position{}.InputNote("", 0)}
				nobody := kafka.Member{Group: r.name.Group(), Generation: -1}
				require.NoError(t, r.client.Commit(t.Context(), nobody, []kafka.Commit{asAnOwner}))
			}
			got := wait()
			require.Equal(t, 1, got.status, got.out)
			require.Contains(t, got.err, "may never have been processed")
		})
	}
}
