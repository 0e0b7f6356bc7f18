package archive

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/erasure"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/refusal"
	"github.com/stockledger/stockledger/ledger"
)

// Version is the format version of an export.
const Version = 1

const manifestName = "manifest.json"

// A Manifest says what an export is. Only the files that it lists are part of it.
type Manifest struct {
	V  int    `json:"v"`
	ID string `json:"exportId"`
	// Run counts the runs of export from 1, and ExportedAt is when the latest began.
	Run        int           `json:"run"`
	ExportedAt time.Time     `json:"exportedAt"`
	Flow       flow.Snapshot `json:"flow"`
	// Erased has the sellers that this export leaves out, and those that earlier ones did.
	Erased erasure.Sellers `json:"erasedSellers,omitempty"`
	Source Source          `json:"source"`
	Input  Input           `json:"input"`
	// Flaws counts the entries that were already wrong in the flow, although they count there.
	Flaws int64  `json:"flaws"`
	Files []File `json:"files"`
}

// A Source is what an export is read from, and how far.
type Source struct {
	Kind string `json:"kind"`
	// Read has the last record that was taken from each partition, by its topic and number.
	Read map[string]changelog.Checkpoint `json:"read"`
	// Imported counts the records among them that came from earlier flows.
	Imported int64 `json:"imported,omitempty"`
}

// Input says how far the flow had come in its input topic.
type Input struct {
	// Positions are the offsets below which the export has every outcome. They are absent if that is not known.
	Positions []int64 `json:"positions,omitempty"`
	// PendingUpTo, if present, says that the pending log has the input from Positions up to these offsets.
	PendingUpTo []int64 `json:"pendingUpTo,omitempty"`
	// LostIn are the partitions in which retention had already deleted some of that.
	LostIn []int32 `json:"lostIn,omitempty"`
	// Stopped says that no processor was running.
	Stopped bool `json:"stopped"`
}

// Lines counts the lines of each log.
func (m *Manifest) Lines() map[Log]int64 {
	lines := map[Log]int64{}
	for _, file := range m.Files {
		lines[file.Log] += file.Lines
	}
	return lines
}

// Logs returns the logs that have lines, in the order of Log.Compare.
func (m *Manifest) Logs() []Log { return slices.SortedFunc(maps.Keys(m.Lines()), Log.Compare) }

// FilesUpTo returns a hash that stands for the files of the first runs, whatever later ones add.
func (m *Manifest) FilesUpTo(run int) string {
	hash := sha256.New()
	for _, file := range m.Files {
		if file.Run <= run && file.Log.Kind != Pending {
			fmt.Fprintln(hash, file.Path(), file.SHA256)
		}
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// firstLine holds the SHA-256 of all the manifest's other lines.
func firstLine(rest []byte) []byte {
	return fmt.Appendf(nil, "{\"sha256\":\"%x\",\n", sha256.Sum256(rest))
}

func (m *Manifest) encode() ([]byte, error) {
	whole, err := json.MarshalIndent(m, "", " ")
	if err != nil {
		return nil, err
	}
	rest := append(bytes.TrimPrefix(whole, []byte("{\n")), '\n')
	return append(firstLine(rest), rest...), nil
}

func decodeManifest(content []byte) (*Manifest, error) {
	_, rest, _ := bytes.Cut(content, []byte("\n"))
	if !bytes.HasPrefix(content, firstLine(rest)) {
		return nil, Damagef("%s does not match the checksum in its first line", manifestName)
	}
	m := new(Manifest)
	err := json.Unmarshal(content, m)
	record := &m.Flow.Record
	if m.V > Version || record.V > flow.RecordVersion || record.FirstFormat > ledger.LatestFormat {
		return nil, refusal.New(refusal.NewerRelease, "the export is of a format that this release cannot read")
	}
	if err != nil {
		return nil, Damagef("%s cannot be read: %.200s", manifestName, err.Error())
	}
	if m.V != Version || m.ID == "" || slices.ContainsFunc(record.Generations(), hasNoPartitions) {
		return nil, Damagef("%s lacks one of v, exportId and flow", manifestName)
	}
	if !m.Erased.AreWellFormed() {
		return nil, Damagef("%s has an erased seller without a hash or a length", manifestName)
	}
	return m, m.checkFiles()
}

func hasNoPartitions(g flow.Generation) bool { return g.Partitions <= 0 }

func (m *Manifest) checkFiles() error {
	generations := m.Flow.Record.Generations()
	lastRun := map[Log]int{}
	for _, file := range m.Files {
		log := file.Log
		hasPlace := !log.IsHistory() ||
			log.Generation <= len(generations) && log.Partition < generations[log.Generation-1].Partitions
		if !hasPlace || log.Kind == "" || file.Run <= lastRun[log] || file.Run > m.Run || file.Lines <= 0 {
			return Damagef("%s lists %s, which cannot be part of this export", manifestName, file.Path())
		}
		lastRun[log] = file.Run
	}
	return nil
}

// A Damage says how an export, or a history, differs from what was written.
type Damage struct{ problem string }

func (d *Damage) Error() string { return d.problem }

// Damagef returns a Damage with a formatted problem.
func Damagef(problem string, args ...any) error { return &Damage{fmt.Sprintf(problem, args...)} }
