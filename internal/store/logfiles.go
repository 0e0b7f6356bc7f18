package store

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"

	"github.com/stockledger/stockledger/internal/changelog"
)

// A record log is two files of frames, beside LevelDB's own. A frame holds a run of records.
//
// The sealed file has large, compressed frames. The tail file takes each small run at once and
// uncompressed, until there are enough for a sealed frame. Its first frame is the head, which says
// where the sealed file ends. Writing the head is the one step that moves records from the tail to
// the sealed file, so a kill at any point leaves each record in exactly one of them.
type logFiles struct{ sealed, tail string }

func logFilesIn(storePath string, number int) logFiles {
	sealed := filepath.Join(storePath, fmt.Sprintf("records-%d", number))
	return logFiles{sealed: sealed, tail: sealed + "-tail"}
}

// A frameHeader is stored in this order, little-endian, and followed by its own checksum.
type frameHeader struct {
	// After is how far the log reaches with this frame.
	After        changelog.Checkpoint
	BodyBytes    uint32
	BodyChecksum uint32
}

const (
	frameFieldBytes  = 3*8 + 2*4
	frameHeaderBytes = frameFieldBytes + 4
	headBytes        = frameHeaderBytes + 8
)

func appendFrame(dst, body []byte, after changelog.Checkpoint) []byte {
	header := frameHeader{After: after, BodyBytes: uint32(len(body)), BodyChecksum: Checksum(body)}
	dst, _ = binary.Append(dst, binary.LittleEndian, header) // its size is fixed
	dst = binary.LittleEndian.AppendUint32(dst, Checksum(dst[len(dst)-frameFieldBytes:]))
	return append(dst, body...)
}

// readFrameHeader needs at least frameHeaderBytes.
func readFrameHeader(frame []byte) (header frameHeader, isSound bool) {
	_, _ = binary.Decode(frame, binary.LittleEndian, &header) // its size is fixed
	return header, Checksum(frame[:frameFieldBytes]) == binary.LittleEndian.Uint32(frame[frameFieldBytes:])
}

func (h frameHeader) frameBytes() int64 { return frameHeaderBytes + int64(h.BodyBytes) }

// A logState is what a tail file says of its log.
type logState struct {
	sealedBytes int64
	// tailBytes leaves out what a kill has left at the file's end.
	tailBytes int64
	// sealedEnd is how far the sealed file reaches, and end how far the whole log does.
	sealedEnd, end changelog.Checkpoint
}

func (s logState) head() []byte {
	return appendFrame(nil, binary.LittleEndian.AppendUint64(nil, uint64(s.sealedBytes)), s.sealedEnd)
}

func changedFile(path string) error { return damage(path + " is cut short or has changed") }

// readTail returns the log's state, and the records in its tail.
func (f logFiles) readTail() (state logState, records []byte, err error) {
	content, err := os.ReadFile(f.tail)
	if err != nil {
		return state, nil, err
	}
	for rest := content; len(rest) >= frameHeaderBytes; rest = content[state.tailBytes:] {
		header, isSound := readFrameHeader(rest)
		if !isSound {
			return state, nil, changedFile(f.tail)
		}
		isHead := state.tailBytes == 0
		isTorn := header.frameBytes() > int64(len(rest))
		wasSealed := !isHead && header.After.Position <= state.sealedEnd.Position
		if isTorn || wasSealed {
			break
		}
		body := rest[frameHeaderBytes:header.frameBytes()]
		switch {
		case Checksum(body) != header.BodyChecksum || isHead && header.frameBytes() != headBytes:
			return state, nil, changedFile(f.tail)
		case isHead:
			state.sealedBytes, state.sealedEnd = int64(binary.LittleEndian.Uint64(body)), header.After
		default:
			records = append(records, body...)
		}
		state.end = header.After
		state.tailBytes += header.frameBytes()
	}
	if state.tailBytes == 0 {
		return state, nil, changedFile(f.tail)
	}
	return state, records, nil
}

// PeekLog returns how far a store's record log reaches, and changes nothing. The checkpoint
// is zero for a log that is absent or cannot be read.
func (d *Dir) PeekLog(name string, number int) changelog.Checkpoint {
	state, _, err := logFilesIn(d.storePath(d.latest(name)), number).readTail()
	if err != nil {
		return changelog.Checkpoint{}
	}
	return state.end
}
