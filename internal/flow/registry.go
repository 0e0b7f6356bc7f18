package flow

import (
	"context"

	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/refusal"
)

const registryValue = `{"v":1}`

// SchemaRegistry returns the registry by which this process reads the flow's input, if it has one. It
// refuses to do without one where others have had one: it would take their events for junk.
func (f *Flow) SchemaRegistry() (cluster.SchemaRegistry, error) {
	settings := f.Client.Config.SchemaRegistry
	if settings.URL == "" && f.UsesRegistry {
		const wayOut = "Give --schema-registry URL, or --schema-registry none if its input needs none any more"
		return settings, refusal.New(wayOut, "flow %s is read with a schema registry", f.Name)
	}
	return settings, nil
}

// NoteRegistry records that the flow is read with a schema registry, if this process has one. The
// URL is not kept: it differs from place to place, and whoever can write a topic must not choose it.
func (f *Flow) NoteRegistry(ctx context.Context) error {
	if f.UsesRegistry || !f.Client.Config.SchemaRegistry.IsGiven() || !f.Format().ReadsSchemas() {
		return nil
	}
	return f.Client.Publish(ctx, f.record(registryKey, []byte(registryValue)))
}

func (f *Flow) readRegistry(r *kafka.Record) {
	if string(r.Value) == registryValue {
		f.hasRegistryRecord = true
		f.kept.keep(r)
	}
}
