package transfer

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/archive"
	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

const (
	// parcelBytes is how much is sent at a time.
	parcelBytes = 4 << 20
	// A transaction ends after this long, or once it has changed this many keys. Each of those needs a stock record.
	transactionTime    = time.Second
	mostKeysInTransact = 200_000
)

// A parcel is records on their way to Kafka, and their memory.
type parcel struct {
	records []kafka.Record
	headers []kafka.Header
	bytes   []byte
	// commits says that the transaction ends with it.
	commits bool
}

func (p *parcel) keep(text []byte) []byte {
	p.bytes = append(p.bytes, text...)
	return p.bytes[len(p.bytes)-len(text):]
}

// A copier turns an export's lines into records, while those before them are being sent.
type copier struct {
	*importer
	ctx           context.Context
	filling       *parcel
	full, spare   chan *parcel
	began         time.Time
	table, orders string
	// stock has the level of each key that the transaction has changed.
	stock map[string]*ledger.Level

	entry      ledger.Entry
	order      ledger.OrderRecord
	key, birth []byte
}

// copyLogs writes what the flow lacks. Each transaction also says how far the import has come.
func (im *importer) copyLogs(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	c := &copier{
		importer: im, ctx: ctx, filling: new(parcel), full: make(chan *parcel), spare: make(chan *parcel, 2),
		began: time.Now(), table: im.name.Table(), orders: im.name.Orders(), stock: map[string]*ledger.Level{},
	}
	c.spare <- new(parcel)
	im.progress.Lines = maps.Collect(maps.All(im.progress.Lines))
	group.Go(func() error { return c.sendParcels() })
	group.Go(func() error {
		defer close(c.full)
		return c.copyAll()
	})
	return group.Wait()
}

func (c *copier) sendParcels() error {
	isOpen := false
	for p := range c.full {
		if !isOpen {
			if err := c.writer.Begin(); err != nil {
				return err
			}
		}
		isOpen = !p.commits
		c.writer.Add(p.records)
		end := c.writer.Flush
		if p.commits {
			end = c.writer.Commit
		}
		if err := end(c.ctx); err != nil {
			return err
		}
		c.spare <- p
	}
	return nil
}

func (c *copier) copyAll() error {
	var left int64
	taken := c.taken()
	for log, lines := range c.wanted {
		left += max(0, lines-taken[log])
	}
	advance := c.meter("importing", left)
	for _, log := range slices.SortedFunc(maps.Keys(c.wanted), archive.Log.Compare) {
		if err := c.copyLog(log, taken[log], advance); err != nil {
			return err
		}
	}
	c.progress.CopiedRun = c.progress.Run
	return c.commit()
}

func (c *copier) copyLog(log archive.Log, taken int64, advance func(int64)) error {
	reader := c.export.Read(log, taken)
	defer reader.Close()
	name, wanted := log.String(), c.wanted[log]
	for number := taken + 1; number <= wanted; number++ {
		line, _, err := reader.Next() // a file that is short is an error
		if err != nil {
			return err
		}
		if err := c.copyLine(log, line); err != nil {
			return archive.Damagef("%s line %d: %v", log, number, err)
		}
		if len(c.filling.bytes) < parcelBytes && number < wanted {
			continue
		}
		advance(number - taken)
		c.result.Added.add(log.Kind, number-taken)
		c.progress.Lines[name], taken = number, number
		if err := c.sendIfFull(); err != nil {
			return err
		}
	}
	return nil
}

func (c *copier) sendIfFull() error {
	switch {
	case time.Since(c.began) > transactionTime || len(c.stock) > mostKeysInTransact:
		return c.commit()
	case len(c.filling.bytes) >= parcelBytes:
		return c.send()
	}
	return nil
}

func (c *copier) send() error {
	select {
	case c.full <- c.filling:
	case <-c.ctx.Done():
		return context.Cause(c.ctx)
	}
	select {
	case p := <-c.spare:
		*p = parcel{records: p.records[:0], headers: p.headers[:0], bytes: p.bytes[:0]}
		c.filling = p
		return nil
	case <-c.ctx.Done():
		return context.Cause(c.ctx)
	}
}

func (c *copier) commit() error {
	topic := c.name.Stock()
	for key, level := range c.stock {
		p := c.filling
		stock := level.Stock(ledger.SplitKey(key))
		record := kafka.Record{Topic: topic, Key: p.keep([]byte(key))}
		valueStart := len(p.bytes)
		p.bytes = codec.AppendStock(p.bytes, &stock)
		record.Value, record.Partition = p.bytes[valueStart:], ledger.Owner(record.Key, c.flow.Partitions)
		p.records = append(p.records, record)
		if len(p.bytes) < parcelBytes {
			continue
		}
		if err := c.send(); err != nil {
			return err
		}
	}
	clear(c.stock)
	c.filling.records = append(c.filling.records, c.flow.ImportRecord(c.progress))
	c.filling.commits = true
	err := c.send()
	c.began = time.Now()
	return err
}

func (c *copier) copyLine(log archive.Log, line []byte) error {
	switch log.Kind {
	case archive.Entries:
		return c.copyEntry(log, line)
	case archive.Orders:
		if err := codec.DecodeOrderRecord(line, &c.order); err != nil {
			return err
		}
		c.addHistory(c.orders, log, append(c.key[:0], c.order.OrderID...), line)
		return nil
	}
	d, err := readDocument(log.Kind, line)
	if err == nil && log.Kind == archive.Evidence {
		c.add(c.name.Evidence(), 0, []byte(d.Key), d.Value, nil)
	} else if err == nil {
		c.copyRejection(d)
	}
	return err
}

func (c *copier) copyEntry(log archive.Log, line []byte) error {
	e := &c.entry
	if err := codec.DecodeEntry(line, e); err != nil {
		return err
	}
	c.key = ledger.AppendKey(c.key[:0], e.SellerID, e.SKU)
	c.addHistory(c.table, log, c.key, line)
	level := c.stock[string(c.key)]
	if level == nil {
		level = new(ledger.Level)
		c.stock[string(c.key)] = level
	}
	*level = ledger.Level{Quantity: e.Quantity, Held: e.Held, Seq: e.Seq, UpdatedMillis: e.AcceptedAt.UnixMilli()}
	return nil
}

func (c *copier) addHistory(topic string, log archive.Log, key, value []byte) {
	c.progress.Records++
	birth := changelog.Birth{Generation: log.Generation, Partition: log.Partition, Number: c.progress.Records}
	c.birth = birth.Append(c.birth[:0])
	c.add(topic, ledger.Owner(key, c.flow.Partitions), key, value, c.birth)
}

// copyRejection leaves out one that has expired, or is from after the time that is restored.
func (c *copier) copyRejection(d document) {
	var r ledger.Rejection
	if json.Unmarshal(d.Value, &r) != nil || isExpired(c.flow, r) || !c.Until.IsZero() && r.RejectedAt.After(c.Until) {
		c.progress.LeftOut++
		c.result.Added.Rejections--
		return
	}
	c.add(c.name.Rejected(), partitionOf(r, c.flow.Partitions), []byte(d.Key), d.Value, nil)
}

// partitionOf is where a processor would write the rejection if it read that record again. There, the two count once.
func partitionOf(r ledger.Rejection, partitions int32) int32 {
	unreadable := []ledger.Reason{ledger.Malformed, ledger.Invalid, ledger.UnsupportedVersion, ledger.TooLarge}
	switch {
	case slices.Contains(unreadable, r.Reason) || r.EventID == "":
		return max(r.Source.Partition, 0) % partitions
	case r.SellerID == "":
		return ledger.OrderOwner(r.EventID, partitions)
	}
	return ledger.Owner([]byte(ledger.Key(r.SellerID, r.SKU)), partitions)
}

func isExpired(f *flow.Flow, r ledger.Rejection) bool {
	return f.RejectionRetention > 0 && time.Since(r.RejectedAt) > f.RejectionRetention
}

func (c *copier) add(topic string, partition int32, key, value, birth []byte) {
	p := c.filling
	p.headers = append(p.headers, changelog.ImportedHeader(p.keep(birth)))
	p.records = append(p.records, kafka.Record{
		Topic: topic, Partition: partition, Key: p.keep(key), Value: p.keep(value),
		Headers: p.headers[len(p.headers)-1:],
	})
}
