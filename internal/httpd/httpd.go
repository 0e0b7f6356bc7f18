// Package httpd is the HTTP listener of every long-running command: its limits,
// who may call it, and its health and metrics routes.
package httpd

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

const (
	// requestTimeout outlasts the longest wait that a request may ask for.
	requestTimeout = 90 * time.Second
	shutdownGrace  = 2 * time.Second
	defaultMemory  = 512 << 20
)

// Config says where to listen and who may call.
type Config struct {
	Listen string
	// CertFile and KeyFile turn on TLS.
	CertFile string
	KeyFile  string
	// With either token set, /v1 needs one. Only WriteToken can write.
	ReadToken  string
	WriteToken string
	// Hosts are further names that a loopback listener answers to, for a proxy.
	Hosts []string
	// Memory is the process's, which bounds its connections. The default is 512 MiB.
	Memory int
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
	listener, err := bind(config)
	if err != nil {
		return nil, err
	}
	return &Server{
		Mux:      monitoringRoutes(ready, metrics),
		config:   config,
		listener: listener,
		loopback: listener.Addr().(*net.TCPAddr).IP.IsLoopback(),
	}, nil
}

func bind(config Config) (net.Listener, error) {
	var secure *tls.Config
	if config.CertFile != "" || config.KeyFile != "" {
		cert, err := tls.LoadX509KeyPair(config.CertFile, config.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("read the HTTP certificate and its key: %w", err)
		}
		secure = &tls.Config{Certificates: []tls.Certificate{cert}, MinVersion: tls.VersionTLS12}
	}
	bound, err := net.Listen("tcp", config.Listen)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	listener := &limitedListener{
		TCPListener: bound.(*net.TCPListener),
		limit:       MaxConnections(cmp.Or(config.Memory, defaultMemory)),
		open:        map[*connection]bool{},
	}
	if secure != nil {
		return tls.NewListener(listener, secure), nil
	}
	return listener, nil
}

func monitoringRoutes(ready func() bool, metrics prometheus.Gatherer) *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /livez", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !ready() {
			WriteProblem(w, http.StatusServiceUnavailable, "not ready yet; the log says what it is waiting for")
		}
	})
	mux.Handle("GET /metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{MaxRequestsInFlight: 8}))
	return mux
}

// URL is where the server listens.
func (s *Server) URL() string {
	if s.config.CertFile != "" {
		return "https://" + s.listener.Addr().String()
	}
	return "http://" + s.listener.Addr().String()
}

// Unprotected reports whether other machines could call /v1 without a token.
func (s *Server) Unprotected() bool { return !s.loopback && !s.needsToken() }

// Close gives up the address of a server that will not Serve.
func (s *Server) Close() error { return s.listener.Close() }

// Serve answers until ctx ends, which also ends requests that are waiting.
func (s *Server) Serve(ctx context.Context, log *slog.Logger) error {
	server := &http.Server{
		Handler:           http.HandlerFunc(s.guard),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       requestTimeout,
		WriteTimeout:      requestTimeout,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    32 << 10,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelDebug),
		ConnState:         trackState,
		ConnContext:       withConnection,
		BaseContext:       func(net.Listener) context.Context { return ctx },
	}
	log.Info("listening", "url", s.URL())
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(s.listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if err := server.Shutdown(grace); err != nil {
		return server.Close()
	}
	return nil
}
