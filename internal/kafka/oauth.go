package kafka

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
	"golang.org/x/sync/semaphore"

	"github.com/stockledger/stockledger/internal/clock"
)

var (
	errToken            = errors.New("the token endpoint refused the credentials")
	errTokenUnavailable = errors.New("the token endpoint gave no token")
)

const (
	// tokenPatience is how long one connection waits for a token endpoint that is failing.
	tokenPatience = 10 * time.Second
	// unknownLifetime lets a burst of connections share a token that does not say when it expires.
	unknownLifetime = time.Second
)

// A tokenSource gets OAuth tokens with client credentials (RFC 6749, section 4.4).
// The oauth2 package's own source keeps a token without expires_in for ever.
type tokenSource struct {
	login Login
	// lock guards the fields below. Unlike a mutex, a caller can give up waiting for it.
	lock *semaphore.Weighted

	token            string
	renewAt, expires time.Time
	// failure is the last one that may pass, and retryAt when the endpoint can be asked again.
	failure error
	retryAt time.Time
}

func newTokenSource(login Login) *tokenSource {
	return &tokenSource{login: login, lock: semaphore.NewWeighted(1)}
}

// Token returns a token that has not expired.
func (s *tokenSource) Token(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, tokenPatience)
	defer cancel()
	if err := s.lock.Acquire(ctx, 1); err != nil {
		return "", fmt.Errorf("%w: %w", errTokenUnavailable, err)
	}
	defer s.lock.Release(1)
	for {
		if now := time.Now(); !now.Before(s.renewAt) && !now.Before(s.retryAt) {
			if err := s.renew(ctx); err != nil {
				return "", err
			}
		}
		if time.Now().Before(s.expires) {
			return s.token, nil
		}
		if !clock.Sleep(ctx, time.Until(s.retryAt)) {
			return "", fmt.Errorf("%w: %w", errTokenUnavailable, s.failure)
		}
	}
}

// renew asks for a token once. It returns only a failure that no retry will cure, and notes any other.
func (s *tokenSource) renew(ctx context.Context) error {
	token, err := s.request(ctx)
	now := time.Now()
	if err == nil {
		lifetime := lifetimeOf(token)
		s.token = token.AccessToken
		s.renewAt = now.Add(lifetime / 5 * 4)
		s.expires = now.Add(lifetime)
		return nil
	}
	s.failure = err
	s.retryAt = now.Add(time.Second)
	answer, answered := errors.AsType[*oauth2.RetrieveError](err)
	if !answered {
		return nil
	}
	// Only the status is told, because the answer's body may echo the secret.
	if isFinal(answer) {
		return fmt.Errorf("%w: %s", errToken, answer.Response.Status)
	}
	s.failure = errors.New(answer.Response.Status)
	s.retryAt = now.Add(retryAfter(answer.Response))
	return nil
}

// request reads the secret anew, so that it can be rotated. It sends it in a header
// and, if that is refused, in the body. The oauth2 package would take the second way
// after any failure, and so report a 429 as the 401 that follows it.
func (s *tokenSource) request(ctx context.Context) (*oauth2.Token, error) {
	secret, err := s.login.Password.Read()
	if err != nil {
		return nil, fmt.Errorf("read the client secret: %w", err)
	}
	config := clientcredentials.Config{
		ClientID:     s.login.Username,
		ClientSecret: secret,
		TokenURL:     s.login.TokenURL,
		Scopes:       s.login.Scopes,
		AuthStyle:    oauth2.AuthStyleInHeader,
	}
	token, err := config.Token(ctx)
	if answer, answered := errors.AsType[*oauth2.RetrieveError](err); answered && isFinal(answer) {
		config.AuthStyle = oauth2.AuthStyleInParams
		return config.Token(ctx)
	}
	return token, err
}

// isFinal reports whether asking again would get the same answer.
func isFinal(answer *oauth2.RetrieveError) bool {
	switch answer.ErrorCode {
	case "temporarily_unavailable", "server_error", "slow_down":
		return false
	}
	switch status := answer.Response.StatusCode; status {
	case http.StatusRequestTimeout, http.StatusTooEarly, http.StatusTooManyRequests:
		return false
	default:
		return status < http.StatusInternalServerError
	}
}

// retryAfter returns the wait that an answer asks for, from a second to five minutes.
func retryAfter(answer *http.Response) time.Duration {
	header := answer.Header.Get("Retry-After")
	var wait time.Duration
	if seconds, err := strconv.ParseInt(header, 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(header); err == nil {
		wait = time.Until(date)
	}
	return min(max(wait, time.Second), 5*time.Minute)
}

// lifetimeOf goes by expires_in, which is optional, or else by the token's own claim.
func lifetimeOf(token *oauth2.Token) time.Duration {
	expiry := token.Expiry
	if expiry.IsZero() {
		expiry = claimedExpiry(token.AccessToken)
	}
	return max(time.Until(expiry), unknownLifetime)
}

// claimedExpiry returns a JWT's exp, or a time long past. The broker checks the signature.
func claimedExpiry(token string) time.Time {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return time.Time{}
	}
	var claims struct{ Exp float64 }
	payload, err := base64.RawURLEncoding.DecodeString(parts[1])
	if err != nil || json.Unmarshal(payload, &claims) != nil {
		return time.Time{}
	}
	return time.Unix(int64(claims.Exp), 0)
}

// The syntax of a SASL extension (RFC 7628, section 3.1).
var (
	extensionName  = regexp.MustCompile(`^[A-Za-z]+$`)
	extensionValue = regexp.MustCompile(`^[\x20-\x7e\t\r\n]+$`)
)

func checkExtensions(extensions map[string]string) error {
	for name, value := range extensions {
		if name == "auth" || !extensionName.MatchString(name) || !extensionValue.MatchString(value) {
			const rule = "its name is letters and not auth, and its value is printable ASCII"
			return fmt.Errorf("bad SASL extension %q: %s", name, rule)
		}
	}
	return nil
}
