// Package httpd is the HTTP listener of every long-running command: its limits,
// who may call it, and its health and metrics routes.
package httpd

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Config says where to listen and who may call.
type Config struct {
	Listen string
	// CertFile and KeyFile turn on TLS.
	CertFile, KeyFile string
	// With either token set, /v1 needs one. Only WriteToken can write.
	ReadToken, WriteToken string
	// Hosts are further names that a loopback listener answers to, for a proxy.
	Hosts []string
}

// A Server is a bound listener and its routes.
type Server struct {
	Mux      *http.ServeMux
	config   Config
	listener net.Listener
	loopback bool
}

// Listen binds the address and adds /livez, /readyz and /metrics.
func Listen(config Config, ready func() bool, metrics prometheus.Gatherer) (*Server, error) {
	if config.ReadToken != "" && config.ReadToken == config.WriteToken {
		return nil, errors.New("the read token and the write token must differ")
	}
	var secure *tls.Config
	if config.CertFile != "" || config.KeyFile != "" {
		cert, err := tls.LoadX509KeyPair(config.CertFile, config.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("read the HTTP certificate and its key: %w", err)
		}
		secure = &tls.Config{Certificates: []tls.Certificate{cert}, MinVersion: tls.VersionTLS12}
	}
	listener, err := net.Listen("tcp", config.Listen)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	s := &Server{Mux: http.NewServeMux(), config: config, listener: listener, loopback: listener.Addr().(*net.TCPAddr).IP.IsLoopback()}
	if secure != nil {
		s.listener = tls.NewListener(listener, secure)
	}
	s.Mux.HandleFunc("GET /livez", func(http.ResponseWriter, *http.Request) {})
	s.Mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !ready() {
			Problem(w, http.StatusServiceUnavailable, "not ready yet; the log says what it is waiting for")
		}
	})
	s.Mux.Handle("GET /metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{MaxRequestsInFlight: 8}))
	return s, nil
}

// URL is where the server listens.
func (s *Server) URL() string {
	if s.config.CertFile != "" {
		return "https://" + s.listener.Addr().String()
	}
	return "http://" + s.listener.Addr().String()
}

// Open reports whether other machines could call /v1 without a token.
func (s *Server) Open() bool { return !s.loopback && !s.needsToken() }

// Close gives up the address of a server that will not Serve.
func (s *Server) Close() error { return s.listener.Close() }

// WriteTimeout outlasts the longest wait that a request may ask for.
const WriteTimeout = 90 * time.Second

// Serve answers until ctx ends, which also ends requests that are waiting.
func (s *Server) Serve(ctx context.Context, log *slog.Logger) error {
	server := &http.Server{
		Handler:           http.HandlerFunc(s.guard),
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: WriteTimeout, WriteTimeout: WriteTimeout, IdleTimeout: 2 * time.Minute,
		MaxHeaderBytes: 32 << 10,
		ErrorLog:       slog.NewLogLogger(log.Handler(), slog.LevelDebug),
		BaseContext:    func(net.Listener) context.Context { return ctx },
	}
	log.Info("listening", "url", s.URL())
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(s.listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	if server.Shutdown(grace) != nil {
		return server.Close()
	}
	return nil
}

// Problem answers with an RFC 9457 error.
func Problem(w http.ResponseWriter, status int, detail string) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(struct {
		Title  string `json:"title"`
		Status int    `json:"status"`
		Detail string `json:"detail"`
	}{http.StatusText(status), status, detail})
}
