package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyACleanScheduledReplaySignsACheckpoint(t *testing.T) {
	r := smallLedger(t)
	keys := newAuditor(t)
	require.Contains(t, r.run(2, "serve", "--checkpoint-key", keys.privateKey).err, "needs --replay-every")
	withWrongKey := r.run(1, "serve", "--replay-every", "1s", "--checkpoint-key", keys.publicKey)
	require.Contains(t, withWrongKey.err, `not "PRIVATE KEY"`)

	r.produce(r.manual(), r.stockRecord("MUG", 2, 99))
	r.server = r.start("serve", t.TempDir(), "--replay-every", "1s", "--checkpoint-key", keys.privateKey).ready()
	// The second begins only when the first, and any signing after it, has ended.
	eventually(t, "two replays find drift", func() bool {
		return r.server.metric("replay_projection_changed_total") > 1
	})
	require.Zero(t, r.server.metric("checkpoints_signed_total"))
	r.run(1, "checkpoint", "--last")
	require.Regexp(t, `Checkpoint +none yet`, r.ok("status"))

	r.process()
	r.replay(0, "--publish")
	eventually(t, "a checkpoint is signed", func() bool { return r.server.metric("checkpoints_signed_total") > 0 })
	signed := writeFile(t, "checkpoint.json", r.ok("checkpoint", "--last"))
	keys.verify(r, 0, signed)
	require.Regexp(t, `Checkpoint +signed .*, of [1-9]\d* entries`, r.ok("status"))
	require.Zero(t, r.server.metric("checkpoint_failures_total"))
}
