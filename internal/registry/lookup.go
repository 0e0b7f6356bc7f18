package registry

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/time/rate"
)

const (
	// fetchTimeout bounds the fetch of one schema with all its references.
	fetchTimeout = 30 * time.Second

	// A failure is the answer for failureMemory. One that no caller has come back for is kept
	// longer, or a caller that is busy elsewhere might start fetch after fetch and never see one end.
	failureMemory            = 2 * time.Second
	uncollectedFailureMemory = 15 * time.Second
	maxLookups               = 1024

	// A replica of the registry may lag. So for a record that is younger than freshAge,
	// "not found" is believed only after asking for lagWait.
	freshAge         = time.Minute
	lagWait          = 5 * time.Second
	lagRetryInterval = 250 * time.Millisecond
	// All ids share a budget of such waits, so that junk ids cannot hold a partition.
	lagWaitBurst    = 3
	lagWaitInterval = time.Minute
)

// A lookup is one attempt to get a schema, which all callers that need it share.
type lookup struct {
	done chan struct{}
	// lagAllowedAt is when a lookup of this id last began that allowed for a lagging replica.
	lagAllowedAt time.Time

	// These are set before done is closed.
	schema           *schema
	err              error
	askedAt, endedAt time.Time

	isCollected bool
}

// lookups runs the fetches, and remembers those that failed.
type lookups struct {
	api      *api
	schemas  *cache
	lagWaits *rate.Limiter

	mutex  sync.Mutex
	latest *simplelru.LRU[schemaID, *lookup]
}

func newLookups(api *api, schemas *cache) *lookups {
	latest, _ := simplelru.NewLRU[schemaID, *lookup](maxLookups, nil) // fails only for a size below 1
	lagWaits := rate.NewLimiter(rate.Every(lagWaitInterval), lagWaitBurst)
	return &lookups{api: api, schemas: schemas, lagWaits: lagWaits, latest: latest}
}

// await returns the schema of a record with this timestamp, or why there is none, or the error of ctx.
func (ls *lookups) await(ctx context.Context, id schemaID, timestamp time.Time) (*schema, error) {
	for {
		l, hasEnded := ls.join(id, timestamp)
		if hasEnded {
			return l.schema, l.err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-l.done:
		}
		if l.schema != nil {
			return l.schema, nil
		}
	}
}

// join returns the lookup that answers for a record, and starts one if there is none.
func (ls *lookups) join(id schemaID, timestamp time.Time) (l *lookup, hasEnded bool) {
	ls.mutex.Lock()
	defer ls.mutex.Unlock()
	if cached := ls.schemas.get(id); cached != nil {
		return &lookup{schema: cached}, true
	}
	now := time.Now()
	l = &lookup{done: make(chan struct{})}
	if last, found := ls.latest.Get(id); found {
		if last.endedAt.IsZero() {
			return last, false
		}
		if last.stillAnswers(timestamp, now) {
			last.isCollected = true
			return last, true
		}
		l.lagAllowedAt = last.lagAllowedAt
	}
	allowsLag := l.owesLagWait(timestamp, now)
	if allowsLag {
		l.lagAllowedAt = now
	}
	ls.latest.Add(id, l)
	go ls.run(id, l, allowsLag)
	return l, false
}

// stillAnswers reports whether a failed lookup holds for a record with this timestamp.
func (l *lookup) stillAnswers(timestamp, now time.Time) bool {
	memory := uncollectedFailureMemory
	if l.isCollected {
		memory = failureMemory
	}
	if now.Sub(l.endedAt) > memory {
		return false
	}
	if !isNotFound(l.err) {
		return true
	}
	// The schema of a record that was written after the question may have been registered in between.
	isWrittenSince := timestamp.After(l.askedAt) && timestamp.Before(now)
	return !isWrittenSince && !l.owesLagWait(timestamp, now)
}

// owesLagWait reports whether a record is fresh, and its id has not had its wait lately.
func (l *lookup) owesLagWait(timestamp, now time.Time) bool {
	return now.Sub(timestamp) < freshAge && now.Sub(l.lagAllowedAt) > lagWaitInterval
}

func (ls *lookups) run(id schemaID, l *lookup, allowsLag bool) {
	askedAt := time.Now()
	schema, err := ls.load(id)
	if allowsLag && isNotFound(err) && ls.lagWaits.Allow() {
		giveUpAt := askedAt.Add(lagWait)
		for isNotFound(err) && askedAt.Before(giveUpAt) {
			time.Sleep(lagRetryInterval)
			askedAt = time.Now()
			schema, err = ls.load(id)
		}
	}

	ls.mutex.Lock()
	defer ls.mutex.Unlock()
	l.schema, l.err, l.askedAt, l.endedAt = schema, err, askedAt, time.Now()
	if err == nil {
		ls.schemas.add(id, schema)
		ls.latest.Remove(id)
	} else if !isNotFound(err) {
		l.lagAllowedAt = time.Time{} // an outage must not use up the id's wait
	}
	close(l.done)
}

func (ls *lookups) load(id schemaID) (*schema, error) {
	ctx, cancel := context.WithTimeout(context.Background(), fetchTimeout)
	defer cancel()
	return loadSchema(ctx, ls.api, id)
}
