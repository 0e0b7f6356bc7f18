package kafka

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	followFetchBytes = 1 << 20
	// A fetch waits this long for records, and a partition that joins has to wait it out.
	// Partitions tend to join together, so fetches are short for a while after one has.
	idleWait    = 200 * time.Millisecond
	joiningWait = 10 * time.Millisecond
	joiningFor  = time.Second
)

// A fetcher reads all the followed partitions that one broker leads. Its goroutine
// runs for as long as there are any.
type fetcher struct {
	broker     kmsg.Requestor
	delivering *sync.Mutex

	mu sync.Mutex
	// readers are in the order in which they are asked for. A broker fills its answer
	// from the first, so one that has had records goes last.
	readers  []*reader
	running  bool
	joinedAt time.Time
}

// A reader is a subscription while it is with one fetcher.
type reader struct {
	topic     Topic
	partition int32
	// offset and behind belong to the fetcher's goroutine. behind says that the broker has more to give.
	offset int64
	behind bool

	// visiting is held while the subscription is in use. It is nil once the reader has stopped.
	visiting     sync.Mutex
	subscription *Subscription
	failed       chan error
}

// serve reads for a subscription, and moves its cursor, until ctx ends or something fails.
func (f *fetcher) serve(ctx context.Context, s *Subscription) (err error) {
	r := &reader{topic: s.Topic, partition: s.Partition, offset: s.From.Offset, subscription: s}
	r.failed = make(chan error, 1)
	f.add(r)
	select {
	case err = <-r.failed:
	case <-ctx.Done():
	}
	f.remove(r)
	r.visiting.Lock()
	defer r.visiting.Unlock()
	r.subscription = nil
	return err
}

func (f *fetcher) add(r *reader) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.readers = append(f.readers, r)
	f.joinedAt = time.Now()
	if !f.running {
		f.running = true
		go f.run()
	}
}

func (f *fetcher) remove(r *reader) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.readers = slices.DeleteFunc(f.readers, func(other *reader) bool { return other == r })
}

func (f *fetcher) moveLast(r *reader) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if i := slices.Index(f.readers, r); i >= 0 {
		f.readers = append(slices.Delete(f.readers, i, i+1), r)
	}
}

// fail is called at most once for a reader, which no later fetch includes.
func (f *fetcher) fail(r *reader, err error) {
	f.remove(r)
	r.failed <- err
}

func (f *fetcher) run() {
	for {
		readers, request := f.nextFetch()
		if len(readers) == 0 {
			return
		}
		response, err := ask[*kmsg.FetchResponse](context.Background(), f.broker, addressed(request))
		if err == nil {
			err = kerr.ErrorForCode(response.ErrorCode)
		}
		if err != nil {
			for _, r := range readers {
				f.fail(r, err)
			}
			continue
		}
		moved := f.deliver(readers, response)
		if !moved && request.MinBytes == 0 { // the broker has not waited, and may have nothing next time either
			time.Sleep(joiningWait)
		}
	}
}

func (f *fetcher) nextFetch() ([]*reader, *kmsg.FetchRequest) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.running = len(f.readers) > 0
	request := newFetch(followFetchBytes, true)
	for _, r := range f.readers {
		addToFetch(request, r.topic, r.partition, r.offset)
	}
	if !slices.ContainsFunc(f.readers, func(r *reader) bool { return r.behind }) {
		wait := idleWait
		if time.Since(f.joinedAt) < joiningFor {
			wait = joiningWait
		}
		request.MinBytes, request.MaxWaitMillis = 1, int32(wait.Milliseconds())
	}
	return slices.Clone(f.readers), request
}

// deliver reports whether any reader has moved on.
func (f *fetcher) deliver(readers []*reader, response *kmsg.FetchResponse) (moved bool) {
	f.delivering.Lock()
	defer f.delivering.Unlock()
	for _, r := range readers {
		answer := answerFor(response, r.topic, r.partition)
		if answer == nil {
			continue
		}
		before := r.offset
		if err := r.receive(answer); err != nil {
			f.fail(r, err)
			continue
		}
		r.behind = r.offset < answer.LastStableOffset
		if r.offset > before {
			f.moveLast(r)
			moved = true
		}
	}
	return moved
}

func (r *reader) receive(answer *kmsg.FetchResponseTopicPartition) error {
	if err := kerr.ErrorForCode(answer.ErrorCode); err != nil || len(answer.RecordBatches) == 0 {
		return err
	}
	r.visiting.Lock()
	defer r.visiting.Unlock()
	if r.subscription == nil {
		return nil
	}
	err := newUnpacker(r.topic.Name, r.subscription.From, answer).each(r.subscription.visitInParts)
	r.offset = r.subscription.From.Offset
	if err != nil {
		return finalError{err}
	}
	return nil
}

// visitInParts passes a chunk on in parts of at most MaxRecords, and moves the cursor past each.
func (s *Subscription) visitInParts(chunk Chunk) error {
	for s.From.Offset < chunk.Next {
		part := chunk
		if s.MaxRecords > 0 && len(chunk.Records) > s.MaxRecords {
			part.Records, chunk.Records = chunk.Records[:s.MaxRecords], chunk.Records[s.MaxRecords:]
			last := part.Records[s.MaxRecords-1]
			part.Next, part.Epoch = last.Offset+1, last.LeaderEpoch
		}
		if err := s.Visit(part); err != nil {
			return err
		}
		s.From = part.Cursor()
	}
	return nil
}
