package e2e

import (
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/replay"
)

func TestAnotherServerFollowsAReplayFromItsStart(t *testing.T) {
	r := smallLedger(t)
	toRunner, toOther := r.proxy(), r.proxy()
	runner := r.start("serve", t.TempDir(), toRunner.flag()).ready()
	other := r.start("serve", t.TempDir(), toOther.flag()).ready()
	other.eventuallyAnswers(http.StatusOK, "/v1/replays")
	evidenceTopic, err := r.client.Topic(t.Context(), r.name.Evidence())
	require.NoError(t, err)

	// The runner is slow to write and then stands still, and the other is slow to read.
	const delay = 300 * time.Millisecond
	resume := make(chan struct{})
	toRunner.inject(func(req kmsg.Request, answered bool) bool {
		switch {
		case before(kmsg.Produce)(req, answered):
			clock.Sleep(t.Context(), delay)
		case before(kmsg.OffsetFetch)(req, answered):
			select {
			case <-resume:
			case <-t.Context().Done():
			}
		}
		return false
	})
	toOther.inject(func(req kmsg.Request, answered bool) bool {
		if answered && fetchOf(evidenceTopic)(req, false) {
			clock.Sleep(t.Context(), delay)
		}
		return false
	})
	location := runner.startReplay(`{"runBy":" Night shift "}`)
	begun := get[replay.Evidence](other, location)
	require.Equal(t, replay.Running, begun.Verdict)
	require.NotNil(t, begun.Progress)
	require.Equal(t, replay.Running, get[client.Page[replay.Evidence]](other, "/v1/replays").Items[0].Verdict)

	close(resume)
	ended := other.awaitReplay(location)
	require.Equal(t, replay.Clean, ended.Verdict)
	require.Empty(t, ended.Advice)
	host, err := os.Hostname()
	require.NoError(t, err)
	require.Equal(t, "API on "+host+", called from 127.0.0.1; stated name, not verified: Night shift", ended.RunBy)

	var stored string
	r.read(r.name.Evidence(), func(record *kgo.Record) {
		if string(record.Key) == ended.ID {
			stored = string(record.Value)
		}
	})
	file := other.answers(http.StatusOK, http.MethodGet, location+"/record", "")
	require.Equal(t, stored, file.body)
	require.Equal(t, "attachment; filename="+ended.ID+".json", file.header.Get("Content-Disposition"))
	other.answers(http.StatusNotFound, http.MethodGet, "/v1/replays/none/record", "")
	runner.answers(http.StatusUnprocessableEntity, http.MethodPost, "/v1/replays", `{"runBy":"two\nlines"}`)
}

func TestAReplayThatCannotBeRecordedIsNotAccepted(t *testing.T) {
	r := newFlow(t, 1)
	s := r.view()
	r.configure(r.name.Evidence(), "max.message.bytes", "80")
	refused := s.answers(http.StatusServiceUnavailable, http.MethodPost, "/v1/replays", "{}")
	require.Contains(t, refused.body, "could not be recorded")
}
