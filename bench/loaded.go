package main

import "context"

// A loadedFlow is a job whose processor has decided all its input, and still runs.
type loadedFlow struct {
	job
	processor *ours
	pid       int
	// loading is the processor's work so far.
	loading sample
}

// withLoadedFlow gives a suite a flow that holds a workload, with the workload's keys scaled too.
func (b *bench) withLoadedFlow(ctx context.Context, w workload, suite func(loadedFlow) error) error {
	w.keys = max(b.scaled(w.keys), linesInOrder)
	in, err := b.input(ctx, w, unlimited)
	if err != nil {
		return err
	}
	f := loadedFlow{job: job{input: in, name: b.newName()}, processor: b.current()}
	defer b.drop(f.name)
	defer f.processor.close()
	f.pid, err = f.processor.start(ctx, f.job)
	if err != nil {
		return err
	}
	m := newMeter(f.pid)
	if err := b.await(ctx, f.pid, f.name, f.topic); err != nil {
		return err
	}
	f.loading = m.read(f.events)
	return suite(f)
}
