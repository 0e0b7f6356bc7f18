package processor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/progress"
	"github.com/stockledger/stockledger/internal/provision"
	"github.com/stockledger/stockledger/ledger"
)

// DefaultSample is how many records of each input partition an upgrade compares.
const DefaultSample = 10_000

// An Upgrade raises a flow to the latest format, for good. Processors may be
// running: they pause for a moment, and carry on in the new format.
type Upgrade struct {
	Kafka Kafka
	Flow  string
	// Unread names fields of which no more is to be read than before.
	Unread []string
	// Sample defaults to DefaultSample.
	Sample int64
	// Execute raises the format; otherwise the upgrade is only worked out.
	Execute bool
}

// An UpgradeReport says what an upgrade changes.
type UpgradeReport struct {
	Flow string `json:"flow"`
	// From and To are equal if the flow has the latest format already.
	From ledger.Format `json:"from"`
	To   ledger.Format `json:"to"`
	// Upgraded says that this run raised the format.
	Upgraded bool `json:"upgraded"`
	// Sampled counts the latest input records, which were read in both formats.
	Sampled     int64        `json:"sampled"`
	Differences []Difference `json:"differences"`
}

// ErrOldProcessor says that a member of the flow's group knows only an older format.
var ErrOldProcessor = errors.New("a processor of an older release is in the group")

// Check returns what is wrong with the upgrade, whatever the flow.
func (u Upgrade) Check() error {
	_, err := codec.Rules{Format: ledger.LatestFormat, Unread: u.Unread}.NewDecoder(codec.Mapping{})
	return err
}

// Run works the upgrade out, and makes it if asked to. It is safe to repeat.
func (u Upgrade) Run(ctx context.Context) (UpgradeReport, error) {
	if err := u.Check(); err != nil {
		return UpgradeReport{}, err
	}
	upgrade := &flow.Upgrade{V: flow.UpgradeVersion, Format: ledger.LatestFormat}
	upgrade.Unread = slices.Sorted(slices.Values(u.Unread))
	f, err := flow.Open(ctx, u.Kafka, u.Flow)
	if err != nil {
		return UpgradeReport{}, err
	}
	defer f.Client.Close()
	if f.IsImporting() {
		return UpgradeReport{}, flow.ErrImporting
	}
	report := UpgradeReport{Flow: string(f.Name), From: f.Format(), To: upgrade.Format, Differences: []Difference{}}
	if report.From == report.To {
		return report, checkSameUnread(f, upgrade.Unread)
	}
	if !f.Opened {
		return report, errOpeningIncomplete
	}
	if err := f.VerifyTopics(ctx); err != nil {
		return report, err
	}
	if err := report.compare(ctx, f, upgrade.Rules(), cmp.Or(u.Sample, DefaultSample)); err != nil {
		return report, err
	}
	if err := checkMembers(ctx, f); err != nil || !u.Execute {
		return report, err
	}
	upgrade.OrdersID, err = provision.AddOrdersTopic(ctx, f)
	if err != nil {
		return report, err
	}
	err = groupOf(f, "upgrade", DefaultSessionTimeout).Pause(ctx, u.Kafka, func() error {
		return raiseFormat(ctx, f, upgrade)
	})
	if errors.Is(err, kafka.ErrOtherProtocol) {
		err = oldProcessors("it has just joined")
	}
	report.Upgraded = err == nil
	return report, err
}

// checkSameUnread keeps a request for fields from passing for done when it is too late.
func checkSameUnread(f *flow.Flow, unread []string) error {
	if len(unread) == 0 || slices.Equal(unread, f.Rules().Unread) {
		return nil
	}
	return fmt.Errorf("flow %s already has format %d, so what it reads can no longer be changed", f.Name, f.Format())
}

func checkMembers(ctx context.Context, f *flow.Flow) error {
	members, err := f.Client.Members(ctx, f.Name.Group())
	var old []string
	for _, member := range members {
		if member.Unpausable {
			old = append(old, fmt.Sprintf("%q", member.Name))
		}
	}
	if len(old) > 0 {
		return oldProcessors(strings.Join(old, ", "))
	}
	return err
}

func oldProcessors(which string) error {
	const wayOut = "Replace every processor with this release first; a killed one leaves after its session timeout"
	return fmt.Errorf("%w (%s). %s", ErrOldProcessor, which, wayOut)
}

// raiseFormat runs while no processor has a partition.
func raiseFormat(ctx context.Context, f *flow.Flow, upgrade *flow.Upgrade) error {
	writer, err := fenceAll(ctx, f)
	if err != nil {
		return err
	}
	defer writer.Close()
	latest, err := f.Latest(ctx)
	if err != nil {
		return err
	}
	if latest.Upgrade != nil { // another upgrade came first
		return checkSameUnread(latest, upgrade.Unread)
	}
	if err := fillOffsets(ctx, f, upgrade); err != nil {
		return err
	}
	upgrade.At = time.Now().UTC()
	records, err := f.UpgradeRecords(upgrade)
	if err != nil {
		return err
	}
	if err := writer.Begin(); err != nil {
		return err
	}
	writer.Add(records)
	if err := writer.Commit(ctx); err != nil {
		return err
	}
	// Reading it back waits for the commit's marker, so every reader sees it from now on.
	_, err = f.Latest(ctx)
	return err
}

// fenceAll shuts out owners that have lost the group without knowing it. It returns
// the writer of partition 0, which a processor fences in turn if the pause is lost.
func fenceAll(ctx context.Context, f *flow.Flow) (*kafka.Writer, error) {
	input, err := f.Client.Topic(ctx, f.Input)
	if err != nil {
		return nil, err
	}
	for partition := input.Partitions - 1; ; partition-- {
		options := kafka.WriterOptions{TransactionalID: f.Name.TransactionalID(partition), Timeout: transactionTimeout}
		writer, err := kafka.Fence(ctx, f.Client.Config, options)
		if err != nil || partition == 0 {
			return writer, err
		}
		writer.Close()
	}
}

func fillOffsets(ctx context.Context, f *flow.Flow, upgrade *flow.Upgrade) error {
	positions, err := progress.All(ctx, f)
	if err != nil {
		return err
	}
	for _, p := range positions {
		if p.Topic == f.Input {
			upgrade.InputOffsets = append(upgrade.InputOffsets, p.Next())
			continue
		}
		pending := kafka.Span{Topic: p.Topic, Partition: p.Partition, From: p.Next(), To: p.End}
		upgrade.PendingLoop = append(upgrade.PendingLoop, pending)
	}
	upgrade.ChangelogOffsets, err = f.Client.Offsets(ctx, f.Name.Table(), f.Partitions, kafka.End)
	return err
}
