package folder

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/store"
)

// The notes that a view keeps beside its stores.
const (
	flowNote      = "flow.json"
	positionsNote = "input-positions.json"
)

// Positions says that every input record below some offsets has its outcome in a folder, if the
// folder's copies reach certain ends. A copy that is being rebuilt does not.
type Positions struct {
	Input []int64 `json:"input"`
	// Ends has an offset for each partition of each copied topic.
	Ends map[string][]int64 `json:"ends"`
}

// A note has a checksum, since a changed digit could make an import skip input.
type note struct {
	Content  json.RawMessage `json:"content"`
	Checksum uint32          `json:"crc32c"`
}

// SaveFlow keeps a flow as it was read.
func SaveFlow(dir *store.Dir, snapshot flow.Snapshot) error { return save(dir, flowNote, snapshot) }

// SavePositions keeps positions, whose ends the folder's copies must have reached.
func SavePositions(dir *store.Dir, positions Positions) error {
	return save(dir, positionsNote, positions)
}

func save[Content flow.Snapshot | Positions](dir *store.Dir, name string, content Content) error {
	encoded, err := json.Marshal(content)
	if err != nil {
		return err
	}
	file, err := json.Marshal(note{Content: encoded, Checksum: store.Checksum(encoded)})
	if err != nil {
		return err
	}
	if saved, _ := dir.ReadNote(name); bytes.Equal(saved, file) {
		return nil
	}
	return dir.WriteNote(name, file)
}

func load[Content flow.Snapshot | Positions](dir *store.Dir, name string) (content Content, err error) {
	file, err := dir.ReadNote(name)
	if err != nil {
		return content, err
	}
	var saved note
	if json.Unmarshal(file, &saved) != nil || store.Checksum(saved.Content) != saved.Checksum {
		return content, fmt.Errorf("%s in %s is damaged", name, dir.Path())
	}
	err = json.Unmarshal(saved.Content, &content)
	return content, err
}
