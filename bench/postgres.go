package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/kafka"
)

const schema = `
ALTER ROLE CURRENT_USER RESET ALL;
DROP TABLE IF EXISTS accepted, stock;
CREATE TABLE accepted (
  key text COLLATE "C", event_id text COLLATE "C", delta bigint NOT NULL, event_time timestamptz NOT NULL,
  accepted_at timestamptz NOT NULL DEFAULT now(), PRIMARY KEY (key, event_id));
CREATE TABLE stock (key text COLLATE "C" PRIMARY KEY, quantity bigint NOT NULL) WITH (fillfactor = 50);
CHECKPOINT`

// apply is one statement, and so one transaction, for any number of events.
const apply = `
WITH new AS (
  INSERT INTO accepted (key, event_id, delta, event_time)
  SELECT * FROM unnest($1::text[], $2::text[], $3::bigint[], $4::timestamptz[])
  ON CONFLICT DO NOTHING RETURNING key, delta)
INSERT INTO stock SELECT key, sum(delta) FROM new GROUP BY key
ON CONFLICT (key) DO UPDATE SET quantity = stock.quantity + excluded.quantity`

// postgres is a Go consumer in front of a PostgreSQL server of its own.
type postgres struct {
	goPeer
	home string
}

// tool runs one of PostgreSQL's programs, which refuse to run as root.
func (p *postgres) tool(name string, args ...string) error {
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + name); len(found) > 0 {
		name = found[len(found)-1]
	}
	command := append([]string{"env", "-C", p.home, name, "-D", filepath.Join(p.home, "data")}, args...)
	if os.Geteuid() == 0 {
		command = append([]string{"runuser", "-u", "postgres", "--"}, command...)
	}
	_, err := output(command[0], command[1:]...)
	return err
}

// createCluster makes the server's folder, which also holds its socket.
func (p *postgres) createCluster() (err error) {
	p.home, err = os.MkdirTemp("", "stockledger-postgres-")
	if err != nil {
		return err
	}
	p.database = "user=bench dbname=postgres host=" + p.home
	if os.Geteuid() == 0 {
		if _, err := output("chown", "postgres", p.home); err != nil {
			return err
		}
	}
	return p.tool("initdb", "-U", "bench", "-A", "trust", "--no-sync")
}

// tuning leaves fsync and synchronous_commit on, as a ledger needs.
const tuning = "-c shared_buffers=2GB -c max_wal_size=8GB -c wal_buffers=64MB -c checkpoint_timeout=30min -c jit=off"

func (p *postgres) start(ctx context.Context, j job) (int, error) {
	if p.home == "" {
		if err := p.createCluster(); err != nil {
			return 0, err
		}
	}
	settings := "-c listen_addresses= -k " + p.home + " " + tuning
	if err := p.tool("pg_ctl", "-l", filepath.Join(p.home, "log"), "-o", settings, "start"); err != nil {
		return 0, err
	}
	conn, err := pgx.Connect(ctx, p.database)
	if err != nil {
		return 0, err
	}
	_, err = conn.Exec(ctx, schema)
	if err == nil && j.asks == orders {
		err = prepareForOrders(ctx, conn, j.opening())
	}
	err = errors.Join(err, conn.Close(ctx))
	if err != nil {
		return 0, err
	}
	return p.goPeer.start(ctx, j)
}

func (p *postgres) stop() error {
	return errors.Join(p.goPeer.stop(), p.tool("pg_ctl", "-m", "immediate", "stop"))
}

func (p *postgres) stock(ctx context.Context, _ job) (map[string]level, error) {
	conn, err := pgx.Connect(ctx, p.database)
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	rows, _ := conn.Query(ctx, "SELECT key, quantity FROM stock") // readStock reports a failure
	return readStock(rows)
}

func readStock(rows pgx.Rows) (map[string]level, error) {
	stock := map[string]level{}
	var key string
	var quantity int64
	_, err := pgx.ForEachRow(rows, []any{&key, &quantity}, func() error {
		stock[key] = level{Quantity: quantity}
		return nil
	})
	return stock, err
}

func (p *postgres) close() {
	if p.cmd != nil {
		_ = p.stop()
	}
	if p.home != "" {
		_ = os.RemoveAll(p.home)
	}
}

// A postgresWriter stores records. A fetch is cut into batches, which its connections share.
type postgresWriter struct {
	connections, batch int
	write              func(ctx context.Context, conn *pgx.Conn, records []*kgo.Record) error
}

// adjustInBatchesOf has one connection for each partition. Keys never cross
// partitions, so the connections never wait for each other's rows.
func adjustInBatchesOf(batch int) postgresWriter {
	return postgresWriter{connections: 1, batch: batch, write: adjust}
}

// consumeIntoPostgres gives each partition its own connections.
func consumeIntoPostgres(ctx context.Context, brokers, group, topic, database string, writer postgresWriter) error {
	var ready sync.Once
	announce := func(context.Context, *kgo.Client, map[string][]int32) {
		ready.Do(func() { fmt.Println("ready") })
	}
	client, err := kafka.NewFranzClient(cluster.Config{Brokers: []string{brokers}},
		kgo.ConsumerGroup(group),
		kgo.ConsumeTopics(topic),
		kgo.AutoCommitMarks(),
		kgo.AutoCommitInterval(100*time.Millisecond),
		kgo.OnPartitionsAssigned(announce),
	)
	if err != nil {
		return err
	}
	defer client.Close()
	workers, running := errgroup.WithContext(ctx)
	queues := map[int32]chan []*kgo.Record{}
	for running.Err() == nil {
		client.PollFetches(running).EachPartition(func(p kgo.FetchTopicPartition) {
			if len(p.Records) == 0 {
				return
			}
			if queues[p.Partition] == nil {
				queue := make(chan []*kgo.Record, 2)
				queues[p.Partition] = queue
				workers.Go(func() error { return writer.run(running, client, database, queue) })
			}
			select {
			case queues[p.Partition] <- p.Records:
			case <-running.Done():
			}
		})
	}
	for _, queue := range queues {
		close(queue)
	}
	if err := workers.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

func (w postgresWriter) run(
	ctx context.Context, client *kgo.Client, database string, queue <-chan []*kgo.Record,
) error {
	idle := make(chan *pgx.Conn, w.connections)
	for range w.connections {
		conn, err := pgx.Connect(ctx, database)
		if err != nil {
			return err
		}
		defer conn.Close(ctx)
		idle <- conn
	}
	for fetched := range queue {
		var writes errgroup.Group
		for records := range slices.Chunk(fetched, w.batch) {
			conn := <-idle
			writes.Go(func() error {
				defer func() { idle <- conn }()
				return w.write(ctx, conn, records)
			})
		}
		if err := writes.Wait(); err != nil {
			return err
		}
		client.MarkCommitRecords(fetched[len(fetched)-1])
	}
	return nil
}

func adjust(ctx context.Context, conn *pgx.Conn, records []*kgo.Record) error {
	keys := make([]string, len(records))
	ids := make([]string, len(records))
	deltas := make([]int64, len(records))
	times := make([]time.Time, len(records))
	for i, r := range records {
		e, fault := codec.Plain.Decode(r.Value, codec.Headers{})
		if fault != nil {
			return fault
		}
		keys[i] = string(r.Key)
		ids[i] = e.EventID
		deltas[i] = e.DeltaQuantity
		times[i] = e.EventTime
	}
	_, err := conn.Exec(ctx, apply, keys, ids, deltas, times)
	return err
}
