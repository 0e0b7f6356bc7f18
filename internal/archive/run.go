package archive

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/stockledger/stockledger/internal/disk"
)

// frameBytes is how much is compressed at a time. It is what a writer or a reader holds for each log.
const frameBytes = 256 << 10

// A Run adds lines to a folder's logs. None is part of the export before Commit.
type Run struct {
	folder *Folder
	files  map[Log]*newFile
	// frames go to a goroutine that compresses and writes them, and their memory comes back by spare.
	frames chan frame
	spare  chan []byte
	// stopped is closed once that goroutine has ended, which it does at the first failure.
	stopped chan struct{}
	err     error
	stop    func()
}

type newFile struct {
	File
	path    string
	filling []byte
	// These belong to the goroutine that writes.
	opened *os.File
	hash   hash.Hash
}

type frame struct {
	file  *newFile
	lines []byte
}

// NewRun starts the folder's next run. The caller must Close it.
func (f *Folder) NewRun() *Run {
	const framesOnTheirWay = 8
	r := &Run{
		folder: f, files: map[Log]*newFile{}, stopped: make(chan struct{}),
		frames: make(chan frame, framesOnTheirWay), spare: make(chan []byte, framesOnTheirWay),
	}
	r.stop = sync.OnceFunc(func() { close(r.frames) })
	go func() {
		defer close(r.stopped)
		r.err = r.writeFrames()
	}()
	return r
}

// Add appends a line, which must have no newline, to a log.
func (r *Run) Add(log Log, line []byte) error {
	file := r.files[log]
	if file == nil {
		file = &newFile{File: File{Log: log, Run: r.folder.Run + 1}, hash: sha256.New()}
		file.path = r.folder.pathOf(file.Path())
		r.files[log] = file
	}
	if len(file.filling) > 0 && len(file.filling)+len(line) >= frameBytes {
		if err := r.send(file); err != nil {
			return err
		}
	}
	file.filling = append(append(file.filling, line...), '\n')
	file.Lines++
	return nil
}

func (r *Run) send(file *newFile) error {
	select {
	case r.frames <- frame{file: file, lines: file.filling}:
	case <-r.stopped:
		return r.err
	}
	select {
	case file.filling = <-r.spare:
	default:
		file.filling = nil
	}
	return nil
}

func (r *Run) writeFrames() error {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	if err != nil {
		return err
	}
	var compressed []byte
	for frame := range r.frames {
		compressed = encoder.EncodeAll(frame.lines, compressed[:0])
		if err := r.write(frame.file, compressed); err != nil {
			return err
		}
		select {
		case r.spare <- frame.lines[:0]:
		default:
		}
	}
	return nil
}

func (r *Run) write(file *newFile, compressed []byte) (err error) {
	if file.opened == nil {
		if err := os.MkdirAll(filepath.Dir(file.path), 0o700); err != nil {
			return err
		}
		file.opened, err = os.OpenFile(file.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	}
	if err != nil {
		return err
	}
	file.hash.Write(compressed)
	file.Bytes += int64(len(compressed))
	_, err = file.opened.Write(compressed)
	return err
}

// Commit puts the run's files on the disk, and then a manifest that lists them. It sets that one's Run and Files.
func (r *Run) Commit(next Manifest) error {
	for _, file := range r.files {
		if err := r.send(file); err != nil {
			return err
		}
	}
	r.stop()
	<-r.stopped
	if r.err != nil {
		return r.err
	}
	next.Run = r.folder.Run + 1
	next.Files = slices.DeleteFunc(slices.Clone(r.folder.Files), func(f File) bool { return f.Log.Kind == Pending })
	for _, log := range slices.SortedFunc(maps.Keys(r.files), Log.Compare) {
		file := r.files[log]
		if err := r.finish(file); err != nil {
			return err
		}
		next.Files = append(next.Files, file.File)
	}
	return r.folder.commit(&next)
}

func (r *Run) finish(file *newFile) error {
	file.SHA256 = hex.EncodeToString(file.hash.Sum(nil))
	err := errors.Join(file.opened.Sync(), file.opened.Close())
	for dir := file.Log.String(); dir != "."; dir = path.Dir(dir) {
		err = errors.Join(err, disk.Sync(r.folder.pathOf(dir)))
	}
	return err
}

// Close gives back the disk space of a run that was not committed.
func (r *Run) Close() {
	r.stop()
	<-r.stopped
	for _, file := range r.files {
		if file.opened != nil {
			_ = file.opened.Close() // Commit has the error that matters
		}
	}
	_ = r.folder.removeLeftovers() // so does the next run
}
