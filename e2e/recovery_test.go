package e2e

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/ledger"
)

// forged returns a changelog record that no processor wrote.
func (r *rig) forged(e event, seq, quantity int64) *kgo.Record {
	const format = `{"v":1,"kind":"applied","seq":%d,"quantity":%d,"acceptedAt":"2026-03-04T09:15:01Z",` +
		`"source":{"partition":-1,"offset":-1},%s`
	value := fmt.Sprintf(format, seq, quantity, e.json()[1:])
	return &kgo.Record{Topic: r.name.Table(), Partition: r.owner(e), Key: []byte(e.key()), Value: []byte(value)}
}

// naming makes a forged entry name an input record as its source.
func naming(source, entry *kgo.Record) *kgo.Record {
	position := fmt.Appendf(nil, `"partition":%d,"offset":%d`, source.Partition, source.Offset)
	entry.Value = bytes.Replace(entry.Value, []byte(`"partition":-1,"offset":-1`), position, 1)
	return entry
}

// commit writes records in one transaction, which is not a processor's.
func (r *rig) commit(records ...*kgo.Record) {
	cl := r.manual(kgo.TransactionalID("forger-" + string(r.name)))
	require.NoError(r.t, cl.BeginTransaction())
	r.produce(cl, records...)
	require.NoError(r.t, cl.EndTransaction(r.t.Context(), kgo.TryCommit))
	r.read(records[0].Topic, func(*kgo.Record) {}) // which waits for the marker
}

func (r *rig) owner(e event) int32 {
	return ledger.Owner([]byte(e.key()), int32(len(r.spans(r.name.Table()))))
}

func TestAnyEndOfTheChangelogBecomesReady(t *testing.T) {
	for _, end := range []string{"empty", "one record", "commit", "abort", "open transaction"} {
		t.Run(end, func(t *testing.T) {
			r := newFlow(t, 1)
			write := func(e event, seq int64) *kgo.Client {
				lastOwner := r.manual(kgo.TransactionalID(string(r.name) + "-0"))
				require.NoError(t, lastOwner.BeginTransaction())
				r.produce(lastOwner, r.forged(e, seq, 4*seq))
				return lastOwner
			}
			switch end {
			case "empty":
			case "one record": // with no marker after it, so it is a stray
				r.produce(r.manual(), r.forged(mug("e1", 4), 1, 4))
			default:
				require.NoError(t, write(mug("e1", 4), 1).EndTransaction(t.Context(), kgo.TryCommit))
			}
			if end != "empty" && end != "one record" {
				r.expect(mug("e1", 4))
			}
			switch end {
			case "abort":
				require.NoError(t, write(mug("e2", 4), 2).EndTransaction(t.Context(), kgo.TryAbort))
			case "open transaction":
				write(mug("e2", 4), 2)
			}
			eventually(t, "the view has what is committed", func() bool { return len(r.viewStock()) == len(r.stock) })
			require.Equal(t, r.stock, r.viewStock())
			r.process().ready()
			r.send(mug("e1", 4), mug("e2", 4))
			r.exact()
		})
	}
}

// files maps each file under a folder to its content.
func files(t *testing.T, dir string) map[string]string {
	all := map[string]string{}
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			all[path] = readFile(t, path)
		}
		return err
	}))
	return all
}

func TestInvariant6ADoubtfulStoreIsRebuilt(t *testing.T) {
	flip := func(text string) string { return text[:len(text)/2] + "damage" + text[len(text)/2+6:] }
	for name, damage := range map[string]func(file, text string) (string, string){
		"truncated manifest": func(file, text string) (string, string) {
			if strings.HasPrefix(file, "MANIFEST") {
				text = text[:len(text)/2]
			}
			return file, text
		},
		"damaged journal or table": func(file, text string) (string, string) {
			if (strings.HasSuffix(file, ".log") || strings.HasSuffix(file, ".ldb")) && text != "" {
				text = flip(text)
			}
			return file, text
		},
		"another format": func(file, text string) (string, string) {
			return strings.Replace(file, "FORMAT-", "FORMAT-0", 1), text
		},
		"power cut": func(file, text string) (string, string) {
			if file == "lock" {
				return "running", "another boot"
			}
			return file, text
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newFlow(t, 1)
			d := r.process()
			r.load(2000)
			r.exact()
			d.stop()
			r.server.stop()
			for _, dir := range []string{d.dir, r.server.dir} {
				for path, text := range files(t, dir) {
					if len(text) > 12 || text == "" {
						file, text := damage(filepath.Base(path), text)
						require.NoError(t, os.Remove(path))
						require.NoError(t, os.WriteFile(filepath.Join(filepath.Dir(path), file), []byte(text), 0o600))
					}
				}
			}
			r.server = r.start("serve", r.server.dir).ready()
			r.server.says("rebuilding")
			r.processIn(d.dir).says("rebuilding")
			r.load(2000)
			r.exact()
		})
	}
}

func TestAFullDiskStopsTheProcessAndLosesNothing(t *testing.T) {
	r := newFlow(t, 4)
	cramped := func(command string) *daemon {
		dir := t.TempDir()
		unlimited := r.daemonCommand(command, dir)
		cmd := exec.Command("sh", append([]string{"-c", `ulimit -f 200 && exec "$@"`, "sh"}, unlimited.Args...)...)
		cmd.Env = unlimited.Env
		return r.watch(cmd, dir)
	}
	d, s := cramped("process"), cramped("serve")
	r.crowd()
	r.load(120_000)
	for _, each := range []*daemon{d, s} {
		each.refuses("the disk at "+each.dir, "Nothing is lost")
	}
	r.processIn(d.dir)
	r.server = r.start("serve", s.dir).ready()
	r.exact()
}

func TestTwoProcessesCannotShareAFolder(t *testing.T) {
	r := newFlow(t, 1)
	r.processIn(r.process().ready().dir).refuses("another process is using", "--data-dir")
}
