package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/internal/clock"
)

// The broker's answers that callers tell apart.
var (
	ErrOffsetOutOfRange  error = kerr.OffsetOutOfRange
	ErrNoteTooLarge      error = kerr.OffsetMetadataTooLarge
	ErrRebalancing       error = kerr.RebalanceInProgress
	ErrBadSessionTimeout error = kerr.InvalidSessionTimeout
	// ErrOtherProtocol says that the group has a member which this one cannot work with.
	ErrOtherProtocol error = kerr.InconsistentGroupProtocol
)

// Missing reports whether err says that a topic does not exist.
func Missing(err error) bool { return errors.Is(err, kerr.UnknownTopicOrPartition) }

// Gone reports whether a write failed because its topic was deleted. A producer
// does not take up another topic of that name.
func Gone(err error) bool { return Missing(err) || errors.Is(err, kerr.UnknownTopicID) }

// Fenced reports whether a writer failed because another has taken its transactional id, or its transaction timed out.
func Fenced(err error) bool { return isAny(err, kerr.ProducerFenced, kerr.InvalidProducerEpoch) }

// Denied reports whether err is a wrong password, certificate or permission,
// which no retry will cure.
func Denied(err error) bool {
	return badLogin(err) || badTLS(err) || isAny(err,
		kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed,
		kerr.ClusterAuthorizationFailed, kerr.TransactionalIDAuthorizationFailed)
}

func badLogin(err error) bool {
	return isAny(err, kerr.SaslAuthenticationFailed, kerr.UnsupportedSaslMechanism, kerr.IllegalSaslState, errToken)
}

func badTLS(err error) bool {
	_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	op, isOp := errors.AsType[*net.OpError](err)
	alert := isOp && op.Op == "remote error"
	return unverified || notTLS || alert
}

func isAny(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}

// advice says what to try after a failure to connect.
func advice(err error) string {
	_, hungUp := errors.AsType[*kgo.ErrFirstReadEOF](err)
	switch {
	case errors.Is(err, errTokenUnavailable):
		return "try again later, or check the token endpoint"
	case badLogin(err):
		return "check Kafka.SASL"
	case badTLS(err):
		return "check Kafka.TLS"
	case hungUp:
		return "the broker hung up: it may need Kafka.TLS, a client certificate or Kafka.SASL"
	}
	return "check Kafka.Brokers, or start a local broker with `stockledger dev`"
}

// retry repeats try for a few seconds while it fails in a way that a leader
// change, a new topic or a cut connection explains.
func retry(ctx context.Context, try func() error) error {
	deadline := time.Now().Add(10 * time.Second)
	for wait := 10 * time.Millisecond; ; wait = min(2*wait, 500*time.Millisecond) {
		err := try()
		if err == nil || !mayPass(err) || time.Now().After(deadline) {
			return err
		}
		if !clock.Sleep(ctx, wait) {
			return err
		}
	}
}

func mayPass(err error) bool {
	if Denied(err) {
		return false
	}
	_, answered := errors.AsType[*kerr.Error](err)
	return !answered || kerr.IsRetriable(err)
}
