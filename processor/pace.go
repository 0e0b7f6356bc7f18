package processor

import (
	"runtime"

	"golang.org/x/time/rate"
)

// A transaction costs about the same for one record as for a hundred. So under steady traffic,
// partitions that committed without a pause would fill the process and the broker, and each
// commit would take as long as all of them. Spaced out, they are over sooner.
const (
	// commitsPerCore a second leave most of that core to the records.
	commitsPerCore = 160
	// commitsPerPartition a second mean that none waits for its turn longer than 25 ms.
	commitsPerPartition = 40
	// commitsAtOnce lets the commits of a lone order follow each other with no wait.
	commitsAtOnce = 8
)

// newPace returns the limiter at which a session's partitions take turns to commit.
func newPace(partitions int) *rate.Limiter {
	perSecond := max(commitsPerCore*runtime.GOMAXPROCS(0), commitsPerPartition*partitions)
	return rate.NewLimiter(rate.Limit(perSecond), commitsAtOnce)
}
