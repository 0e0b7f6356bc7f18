package e2e

import (
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kversion"
)

// Up to Kafka 3.9, a producer has the same epoch in each of its transactions.
func TestDevAbortsWhatAnOlderProducerLeftOpen(t *testing.T) {
	r := devRig(t)
	dir := t.TempDir()
	d := r.dev(dir, "--partitions", "1")
	producer := r.producer(kgo.TransactionalID("till"), kgo.MaxVersions(kversion.V3_9_0()))
	committed, open := r.expect(mug("e1", 1)), records(mug("e2", 1000))
	require.NoError(t, producer.BeginTransaction())
	r.produce(producer, committed...)
	require.NoError(t, producer.EndTransaction(t.Context(), kgo.TryCommit))
	require.NoError(t, producer.BeginTransaction())
	r.produce(producer, open...)
	require.Equal(t, committed[0].ProducerEpoch, open[0].ProducerEpoch)
	d.kill()

	r.dev(dir)
	r.exact()
}

// No test can cut the power, so this one watches the system calls.
func TestDevSyncsAnEventBeforeItAnswers(t *testing.T) {
	needs(t, "strace")
	r := devRig(t)
	d := r.dev(t.TempDir(), "--partitions", "1")
	trace := filepath.Join(t.TempDir(), "trace")
	tracer := r.watch(exec.Command("strace", "--follow-forks", "--decode-fds=path", "--trace=fsync,write",
		"--output", trace, "--attach", strconv.Itoa(d.cmd.Process.Pid)), "")
	tracer.says("attached")
	d.answers(http.StatusAccepted, http.MethodPost, "/v1/events", mug("e1", 1).json())
	tracer.signal(syscall.SIGINT)
	eventually(t, "strace has ended", func() bool { return !tracer.running() })

	beforeTheAnswer, _, answered := strings.Cut(readFile(t, trace), "HTTP/1.1 202")
	require.True(t, answered)
	require.Regexp(t, `fsync\(\d+<[^>]*`+regexp.QuoteMeta(r.input)+`[^>]*\.dat>`, beforeTheAnswer)
}
