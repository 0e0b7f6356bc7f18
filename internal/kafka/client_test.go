package kafka_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/internal/broker"
	"github.com/stockledger/stockledger/internal/broker/brokertest"
	"github.com/stockledger/stockledger/internal/kafka"
)

func TestEnsureTopicIsAsDurableAsTheClusterAllows(t *testing.T) {
	for brokers, inSync := range map[int]string{1: "1", 2: "1", 3: "2"} {
		client, _ := brokertest.Start(t, kfake.NumBrokers(brokers))
		_, err := client.Topic(t.Context(), topic)
		require.True(t, kafka.Missing(err), err)

		made, err := client.EnsureTopic(t.Context(), topic, 2, kafka.Settings{"retention.ms": "-1"})
		require.NoError(t, err)
		require.EqualValues(t, 2, made.Partitions)
		again, err := client.EnsureTopic(t.Context(), topic, 5, kafka.Settings{"retention.ms": "1"})
		require.NoError(t, err)
		require.Equal(t, made, again, "a topic that exists is left alone")

		settings, err := client.Settings(t.Context(), topic)
		require.NoError(t, err)
		require.Subset(t, settings[topic], kafka.Settings{"retention.ms": "-1", "min.insync.replicas": inSync})
	}
}

func TestBounds(t *testing.T) {
	log := newLog(t)
	noon := time.Date(2020, 3, 4, 12, 0, 0, 0, time.UTC)
	brokertest.WriteAt(t, log.client, topic, noon, noon.Add(time.Hour), noon.Add(2*time.Hour))
	log.begin("xy")
	require.NoError(t, log.client.DeleteHeads(t.Context(), []kafka.Span{span(0, 1)}))
	log.brokers.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.ListOffsets}, Err: kerr.OffsetNotAvailable, Count: 2})

	for name, c := range map[string]struct {
		bound kafka.Bound
		want  int64
	}{
		"start":           {bound: kafka.Start, want: 1},
		"stable":          {bound: kafka.Stable, want: 3},
		"end":             {bound: kafka.End, want: 5},
		"between records": {bound: kafka.At(noon.Add(90 * time.Minute)), want: 2},
		"after them all":  {bound: kafka.At(time.Now().Add(time.Hour)), want: -1},
		"before 1970":     {bound: kafka.At(time.UnixMilli(-1)), want: 1}, // -1 itself would ask for the end
	} {
		offset, err := log.client.Offset(t.Context(), topic, 0, c.bound)
		require.NoError(t, err, name)
		require.Equal(t, c.want, offset, name)
	}
}

func TestCommittedOffsetsComeBackWithTheirNotes(t *testing.T) {
	client, brokers := brokertest.Start(t, kfake.SeedTopics(2, topic, loopTopic))
	has, err := client.HasOffsets(t.Context(), groupName)
	require.NoError(t, err)
	require.False(t, has)

	nobody := kafka.Member{Group: groupName, Generation: -1}
	stored := kafka.Commit{Topic: topic, Partition: 1, Offset: 7, Note: "a note"}
	require.NoError(t, client.Commit(t.Context(), nobody, []kafka.Commit{{Topic: loopTopic, Offset: 3}, stored}))
	commits, err := client.Committed(t.Context(), groupName, topic, 2)
	require.NoError(t, err)
	require.Equal(t, []kafka.Commit{{Topic: topic, Offset: -1}, stored}, commits)
	has, err = client.HasOffsets(t.Context(), groupName)
	require.NoError(t, err)
	require.True(t, has)

	brokers.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Topic: topic, Err: kerr.OffsetMetadataTooLarge})
	require.ErrorIs(t, client.Commit(t.Context(), nobody, []kafka.Commit{stored}), kafka.ErrNoteTooLarge)
}

func secretFile(t *testing.T, text string) kafka.Secret {
	path := filepath.Join(t.TempDir(), "secret")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return kafka.Secret{File: path}
}

func TestEachConnectionReadsThePasswordAgain(t *testing.T) {
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		t.Run(mechanism, func(t *testing.T) {
			t.Parallel()
			user := kfake.Superuser(mechanism, "ledger", "new-horse")
			brokers, err := broker.NewCluster(kfake.NumBrokers(1), kfake.EnableSASL(), user)
			require.NoError(t, err)
			defer brokers.Close()
			password := secretFile(t, "old-horse")
			config := cluster.Config{Brokers: brokers.ListenAddrs()}
			config.SASL, err = kafka.Login{Mechanism: mechanism, Username: "ledger", Password: password}.SASL()
			require.NoError(t, err)

			_, err = kafka.Connect(t.Context(), config)
			require.ErrorContains(t, err, "cannot reach Kafka at "+config.Brokers[0])
			require.NotContains(t, err.Error(), "horse")

			require.NoError(t, os.WriteFile(password.File, []byte("new-horse\r\n"), 0o600))
			client, err := kafka.Connect(t.Context(), config)
			require.NoError(t, err)
			client.Close()
		})
	}
}

func TestIncompleteLoginsFailBeforeConnecting(t *testing.T) {
	t.Setenv("UNSET_SECRET", "")
	for says, login := range map[string]kafka.Login{
		"go together":            {Username: "ledger"},
		"set UNSET_SECRET":       {Mechanism: "oauthbearer", Token: kafka.Secret{Variable: "UNSET_SECRET"}},
		"is empty":               {Mechanism: "plain", Username: "ledger", Password: secretFile(t, "\n")},
		"unknown SASL mechanism": {Mechanism: "gssapi", Username: "ledger", Password: secretFile(t, "horse")},
	} {
		_, err := login.SASL()
		require.ErrorContains(t, err, says)
	}
	mechanism, err := kafka.Login{}.SASL()
	require.NoError(t, err)
	require.Nil(t, mechanism)
}

func TestATokenEndpointDeniesOnlyWithAClientError(t *testing.T) {
	for status, denied := range map[int]bool{http.StatusUnauthorized: true, http.StatusServiceUnavailable: false} {
		issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
		}))
		t.Cleanup(issuer.Close)
		login := kafka.Login{
			Mechanism: "OAUTHBEARER",
			Username:  "ledger",
			Password:  secretFile(t, "horse"),
			TokenURL:  issuer.URL,
		}
		mechanism, err := login.SASL()
		require.NoError(t, err)
		_, _, err = mechanism.Authenticate(t.Context(), "broker")
		require.ErrorContains(t, err, fmt.Sprint(status))
		require.Equal(t, denied, kafka.Denied(err), status)
	}
}

func TestTLSFilesAreCheckedAtOnce(t *testing.T) {
	config, err := kafka.TLSFiles{}.Config()
	require.NoError(t, err)
	require.Nil(t, config)

	notPEM := secretFile(t, "text").File
	for says, files := range map[string]kafka.TLSFiles{
		"read the CA certificate":     {CA: notPEM + ".absent"},
		"holds no PEM certificate":    {CA: notPEM},
		"read the client certificate": {Cert: notPEM, Key: notPEM},
	} {
		_, err := files.Config()
		require.ErrorContains(t, err, says)
	}
}
