package e2e

import (
	"context"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// drills cause the trouble of some runbook entries, and follow those. Each has a flow of its own.
var drills = []struct {
	entries []string
	kafka   func(*testing.T) (*rig, faultyKafka)
	run     func(*drill)
}{
	{entries: []string{"Offline partition", "Too few copies"}, kafka: onThreeNodes, run: (*drill).lostReplicas},
	{entries: []string{"Stalled partition", "Open transaction"}, kafka: onAnyKafka, run: (*drill).stalls},
	{entries: []string{"Health unknown", "Stale view"}, kafka: onAnyKafka, run: (*drill).serverCutOff},
	{entries: []string{"No processor", "Lag", "Duplicate spike"}, kafka: onAnyKafka, run: (*drill).backlog},
	{entries: []string{"Commit failures"}, kafka: onAnyKafka, run: (*drill).commitFailures},
	{entries: []string{"Rejections"}, kafka: onAnyKafka, run: (*drill).rejections},
	{entries: []string{"Stuck order", "Order half done"}, kafka: onAnyKafka, run: (*drill).troubledOrder},
	{entries: []string{"A bad deploy", "Entry breaks a rule"}, kafka: onAnyKafka, run: (*drill).wrongEntries},
	{entries: []string{"Input lost"}, kafka: onAnyKafka, run: (*drill).inputLost},
	{entries: []string{"Input cut"}, kafka: onEmbedded, run: (*drill).inputCut},
	{entries: []string{"Input skipped"}, kafka: onAnyKafka, run: (*drill).inputSkipped},
	{entries: []string{"Drift", "No recent clean replay"}, kafka: onAnyKafka, run: (*drill).drift},
	{entries: []string{"Reconciliation failed", "Stray records"}, kafka: onAnyKafka, run: (*drill).strayRecords},
	{entries: []string{"Unsafe setting"}, kafka: onAnyKafka, run: (*drill).unsafeSetting},
	{entries: []string{"A topic is missing"}, kafka: onAnyKafka, run: (*drill).lostTopics},
	{entries: []string{"History damaged", "Move to a new flow"}, kafka: onEmbedded, run: (*drill).historyDamaged},
	{entries: []string{"A process will not start", "Move to a new flow"}, kafka: onAnyKafka, run: (*drill).newInput},
	{entries: []string{"Move to a new flow"}, kafka: onAnyKafka, run: (*drill).flowRecordLost},
}

func onAnyKafka(t *testing.T) (*rig, faultyKafka) { return newRig(t), nil }

func onThreeNodes(t *testing.T) (*rig, faultyKafka) { return newFaultyRig(t, 3) }

func TestEveryRunbookEntryHasADrill(t *testing.T) {
	var drilled []string
	for _, each := range drills {
		drilled = append(drilled, each.entries...)
	}
	slices.Sort(drilled)
	require.Equal(t, slices.Sorted(maps.Keys(readRunbook(t))), slices.Compact(drilled))
}

func TestRunbook(t *testing.T) {
	heavy(t)
	needs(t, "bash", "curl", "jq", "kcat")
	t.Parallel()
	runbook := readRunbook(t)
	for _, each := range drills {
		t.Run(each.entries[0], func(t *testing.T) {
			for _, title := range each.entries {
				if slices.ContainsFunc(runbook[title], isKafkaTool) {
					needsRealKafka(t)
				}
			}
			r, cluster := each.kafka(t)
			d := newDrill(r, cluster, runbook)
			each.run(d)
			require.Subset(t, d.followed, each.entries)
			d.endsExact()
		})
	}
}

var (
	codeInMarkdown = regexp.MustCompile("(?s)```\\w*\n(.*?)```|`([^`]+)`")
	inlineCommand  = regexp.MustCompile(`^(stockledger|kcat|curl|kafka-[\w-]+\.sh)\s`)
	continuedLine  = regexp.MustCompile(`\\\n|(\|)\n`)
	placeholder    = regexp.MustCompile(`\$?\b[A-Z][A-Z_]+\b`)
)

// readRunbook returns each entry's commands in order, by its title: the lines of its code blocks,
// and the commands in its text.
func readRunbook(t *testing.T) map[string][]string {
	runbook := map[string][]string{}
	for _, section := range strings.Split(readFile(t, "../docs/runbook.md"), "\n## ")[1:] {
		title, text, _ := strings.Cut(section, "\n")
		var commands []string
		for _, code := range codeInMarkdown.FindAllStringSubmatch(text, -1) {
			block, inline := code[1], code[2]
			if inlineCommand.MatchString(inline) {
				commands = append(commands, strings.ReplaceAll(inline, "\n", " "))
			}
			for line := range strings.Lines(continuedLine.ReplaceAllString(block, "$1")) {
				if command := strings.TrimSpace(line); command != "" {
					commands = append(commands, command)
				}
			}
		}
		runbook[title] = commands
	}
	return runbook
}

// kafkaTools has the class behind each script of Kafka's distribution.
var kafkaTools = map[string]string{
	"kafka-configs.sh":             "org.apache.kafka.tools.ConfigCommand",
	"kafka-consumer-groups.sh":     "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand",
	"kafka-leader-election.sh":     "org.apache.kafka.tools.LeaderElectionCommand",
	"kafka-reassign-partitions.sh": "org.apache.kafka.tools.reassign.ReassignPartitionsCommand",
	"kafka-topics.sh":              "org.apache.kafka.tools.TopicCommand",
	"kafka-transactions.sh":        "org.apache.kafka.tools.TransactionsCommand",
}

func isKafkaTool(command string) bool { return strings.HasPrefix(command, "kafka-") }

// follow goes through an entry. steps must run every one of its commands, in order.
func (d *drill) follow(title string, steps func()) {
	d.t.Helper()
	require.Contains(d.t, d.runbook, title)
	linkedFrom := d.remaining
	d.remaining = d.runbook[title]
	steps()
	require.Empty(d.t, d.remaining, "the drill does not run these commands of %q", title)
	d.remaining = linkedFrom
	d.followed = append(d.followed, title)
}

// next runs the entry's next command, which must have these words and succeed. It returns what that printed.
func (d *drill) next(words string) string {
	d.t.Helper()
	return d.nextExits(0, words)
}

func (d *drill) nextExits(status int, words string) string {
	d.t.Helper()
	require.NotEmpty(d.t, d.remaining, "the entry has no more commands")
	d.last, d.remaining = d.remaining[0], d.remaining[1:]
	require.Contains(d.t, d.last, words)
	return d.again(status)
}

// again runs the last command once more.
func (d *drill) again(status int) string {
	d.t.Helper()
	ctx, cancel := context.WithTimeout(d.t.Context(), patience)
	defer cancel()
	command := d.fillIn(d.last)
	shell := exec.CommandContext(ctx, "bash", "-eo", "pipefail", "-c", d.programs()+command)
	shell.Dir = d.dir
	shell.Env = d.command(ctx).Env
	shell.WaitDelay = tick           // bash's children outlive a time-out
	out, _ := shell.CombinedOutput() // the status says it
	require.Equal(d.t, status, shell.ProcessState.ExitCode(), "%s\n%s", command, out)
	return string(out)
}

// fill gives a word such as TOPIC its value.
func (d *drill) fill(word string, value any) { d.words[word] = fmt.Sprint(value) }

// fillIn changes only names, ids and addresses.
func (d *drill) fillIn(command string) string {
	command = strings.NewReplacer(
		"inventory", string(d.firstName),
		"127.0.0.1:8080", strings.TrimPrefix(d.view().url, "http://"),
		"HOST:PORT", strings.TrimPrefix(d.view().url, "http://"),
		"127.0.0.1:8081", strings.TrimPrefix(d.processors[0].url, "http://"),
	).Replace(command)
	return placeholder.ReplaceAllStringFunc(command, func(word string) string {
		if strings.HasPrefix(word, "$") {
			return word
		}
		require.Contains(d.t, d.words, word, command)
		return d.words[word]
	})
}

// programs defines stockledger and Kafka's tools as shell functions.
func (d *drill) programs() string {
	script, err := filepath.Abs(kafkaScript)
	require.NoError(d.t, err)
	functions := fmt.Sprintf("stockledger() { command %q \"$@\"; }\n", d.program)
	for name, class := range kafkaTools {
		functions += fmt.Sprintf("%s() { %q run %s \"$@\"; }\n", name, script, class)
	}
	return functions
}
