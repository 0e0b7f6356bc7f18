package engine

// A Queue keeps one lane's parked items in order. A backlog can park more than memory holds.
type Queue interface {
	// Push must copy the texts and the step of an item whose memory the caller uses again.
	Push(key string, item *Item) error
	// Pop takes the first item. The queue is not empty.
	Pop(item *Item) (key string, err error)
}

// NewMemoryQueue returns a Queue in a slice.
func NewMemoryQueue() Queue { return new(memoryQueue) }

type memoryQueue struct{ items []parked }

func (q *memoryQueue) Push(key string, item *Item) error {
	q.items = append(q.items, parked{key: key, Item: *item})
	return nil
}

func (q *memoryQueue) Pop(item *Item) (string, error) {
	first := q.items[0]
	q.items = q.items[1:]
	*item = first.Item
	return first.key, nil
}
