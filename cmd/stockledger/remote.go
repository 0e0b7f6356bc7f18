package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"iter"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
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

func (c *credentials) tokenAndTrust() (token string, trust *tls.Config, err error) {
	token, err = c.token.Read()
	if err != nil {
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
	// flow is empty if none was named, and then any server will do.
	flow  string
	limit int

	client *client.Client
	doubts doubts
}

func (r *remote) add(cmd *cobra.Command) {
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVar(&r.server, "server", client.DefaultServer, "`address` or URL of a server")
	cmd.Flags().StringVar(&r.flow, "flow", "", "`name` of the flow that the server must have; by default any")
	r.credentials.add(cmd)
	cmd.ValidArgsFunction = cobra.NoFileCompletions
}

func (r *remote) addList(cmd *cobra.Command, limit int) {
	cmd.Flags().IntVar(&r.limit, "limit", limit, "the most rows to show; 0 shows all")
	r.format.addJSONAndCSV(cmd)
	r.add(cmd)
}

// action gives a command its client, whose reads are fresh, and then runs it.
func (r *remote) action(run runFunc) func(*cobra.Command, []string) error {
	return action(func(ctx context.Context, args []string) error {
		token, trust, err := r.tokenAndTrust()
		if err != nil {
			return err
		}
		c, err := client.New(client.Config{Server: r.server, Token: token, TLS: trust})
		if err != nil {
			return usage(err)
		}
		defer c.Close()
		if err := r.checkFlow(ctx, c); err != nil {
			return err
		}
		r.client = c.Fresh()
		return run(ctx, args)
	})
}

// checkFlow refuses a server of another flow than the one that was named.
func (r *remote) checkFlow(ctx context.Context, c *client.Client) error {
	if r.flow == "" {
		return nil
	}
	if _, err := flow.ParseName(r.flow); err != nil {
		return usage(err)
	}
	status, err := ask(ctx, c.Status)
	if err != nil {
		return err
	}
	if status.Flow != r.flow {
		const mismatch = "the server at %s has the flow %q, but --flow or %s names %q; change that, or --server"
		return fmt.Errorf(mismatch, r.server, status.Flow, variableOf("flow"), r.flow)
	}
	return nil
}

// explainAbsence says if the server or the ledger is behind, after an answer of "not found".
// Such an answer has no freshness of its own.
func (r *remote) explainAbsence(ctx context.Context, err error) {
	if !errors.Is(err, client.ErrNotFound) {
		return
	}
	status, err := ask(ctx, r.client.Status)
	if err == nil {
		r.doubts.tell(status.Freshness)
	}
}

const (
	// catchUpWait is how long a command waits for a server that has just started.
	catchUpWait   = 10 * time.Second
	retryInterval = 200 * time.Millisecond
	callTimeout   = 2 * client.MaxWait
)

// ask makes one call, and makes it again for a while if the server is not ready.
// A request that the server finds wrong counts as wrong usage.
func ask[T any](ctx context.Context, call func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	giveUp := time.Now().Add(catchUpWait)
	for {
		answer, err := call(ctx)
		if errors.Is(err, client.ErrBadRequest) {
			return answer, usage(err)
		}
		if !errors.Is(err, client.ErrNotReady) || time.Now().After(giveUp) {
			return answer, err
		}
		slept := clock.Sleep(ctx, retryInterval)
		if !slept {
			return answer, err
		}
	}
}

// A pageFunc fetches one page of a list.
type pageFunc[T any] func(context.Context, client.Paging) (client.Page[T], error)

// listItems yields a list's items up to --limit. Unlike the client's own iterators,
// it waits for a server that is not ready, and tells the user of a stale or cut list.
func listItems[T any](ctx context.Context, r *remote, fetch pageFunc[T]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		paging := client.Paging{Limit: client.MaxPage}
		shown := 0
		for r.limit <= 0 || shown < r.limit {
			if r.limit > 0 {
				paging.Limit = min(client.MaxPage, r.limit-shown)
			}
			page, err := ask(ctx, func(ctx context.Context) (client.Page[T], error) { return fetch(ctx, paging) })
			if err != nil {
				r.explainAbsence(ctx, err)
				var none T
				yield(none, err)
				return
			}
			r.doubts.tell(page.Freshness)
			for _, item := range page.Items {
				if !yield(item, nil) {
					return
				}
			}
			if page.NextCursor == "" {
				return
			}
			shown += len(page.Items)
			paging.Cursor = page.NextCursor
		}
		note(fmt.Sprintf("Showing the first %d; --limit 0 shows all.", shown))
	}
}

// show prints a list, or says that it is empty.
func show[T any](f format, columns []column[T], items iter.Seq2[T, error], ifEmpty string) error {
	printed, err := printList(os.Stdout, f, columns, items)
	if printed == 0 && err == nil {
		note(ifEmpty)
	}
	return err
}
