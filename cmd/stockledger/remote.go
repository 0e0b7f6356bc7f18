package main

import (
	"context"
	"crypto/tls"
	"errors"
	"iter"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/stockledger/stockledger/internal/api"
	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/rest"
)

// credentials are what a command shows a server.
type credentials struct {
	token kafka.Secret
	ca    string
}

func (c *credentials) add(cmd *cobra.Command) {
	secretFlag(cmd.Flags(), &c.token, "token", "the server's token")
	cmd.Flags().StringVar(&c.ca, "server-ca", "", "PEM `file` of the authority behind an https server")
}

func (c *credentials) read() (token string, trust *tls.Config, err error) {
	if token, err = c.token.Read(); err != nil {
		return "", nil, err
	}
	trust, err = kafka.TLSFiles{CA: c.ca}.Config()
	return token, trust, err
}

// remote is the flags and the client of a command that reads from a server.
type remote struct {
	credentials
	format format
	server string
	limit  int
	client *rest.Client
	warned bool
}

func (r *remote) add(cmd *cobra.Command) {
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVar(&r.server, "server", rest.DefaultServer, "`address` or URL of a server")
	r.credentials.add(cmd)
	cmd.ValidArgsFunction = cobra.NoFileCompletions
}

func (r *remote) addList(cmd *cobra.Command, limit int) {
	cmd.Flags().IntVar(&r.limit, "limit", limit, "the most rows to show; 0 shows all")
	r.format.addJSONAndCSV(cmd)
	r.add(cmd)
}

// action connects before it runs.
func (r *remote) action(run func(context.Context, []string) error) func(*cobra.Command, []string) error {
	return action(func(ctx context.Context, args []string) error {
		token, trust, err := r.read()
		if err != nil {
			return err
		}
		if r.client, err = rest.NewClient(r.server, token, trust); err != nil {
			return usage(err)
		}
		return run(ctx, args)
	})
}

// catchUpWait is how long a command waits for a server that has just started.
const catchUpWait = 10 * time.Second

// ask reads one answer. It asks for a fresh one, except after a list's first page.
func ask[T any](ctx context.Context, r *remote, query url.Values, segments ...string) (T, error) {
	if query.Del("fresh"); query.Get("cursor") == "" {
		query.Set("fresh", "true")
	}
	ctx, cancel := context.WithTimeout(ctx, 2*rest.MaxWait)
	defer cancel()
	for began := time.Now(); ; {
		answer, err := rest.Get[T](ctx, r.client, query, segments...)
		if status(err) == http.StatusBadRequest || status(err) == http.StatusUnprocessableEntity {
			return answer, usage(err)
		}
		if status(err) != http.StatusServiceUnavailable || time.Since(began) > catchUpWait || !clock.Sleep(ctx, 200*time.Millisecond) {
			return answer, err
		}
	}
}

func status(err error) int {
	if problem, ok := errors.AsType[*rest.Problem](err); ok {
		return problem.Status
	}
	return 0
}

func (r *remote) warnIfStale(f api.Freshness) {
	if f.StaleSeconds > 5 && !r.warned {
		note("The server may be %.0f s out of date.", f.StaleSeconds)
		r.warned = true
	}
}

// pages yields a list's items up to the limit.
func pages[T any](ctx context.Context, r *remote, query url.Values, segments ...string) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for shown := 0; ; {
			size := api.MaxPage
			if r.limit > 0 {
				size = min(size, r.limit-shown)
			}
			query.Set("limit", strconv.Itoa(size))
			page, err := ask[api.Page[T]](ctx, r, query, segments...)
			if err != nil {
				yield(*new(T), err)
				return
			}
			r.warnIfStale(page.Freshness)
			for _, item := range page.Items {
				if !yield(item, nil) {
					return
				}
			}
			if shown += len(page.Items); page.NextCursor == "" {
				return
			} else if r.limit > 0 && shown >= r.limit {
				note("Showing the first %d; --limit 0 shows all.", shown)
				return
			}
			query.Set("cursor", page.NextCursor)
		}
	}
}

// show prints a list, or says that it is empty.
func show[T any](r *remote, columns []column[T], items iter.Seq2[T, error], empty string) error {
	n, err := printList(r.format, columns, items)
	if n == 0 && err == nil {
		note("%s", empty)
	}
	return err
}
