package replay

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/stockledger/stockledger/internal/flow"
)

// advise says what to do next, or nothing.
func (e *Evidence) advise() string {
	sentences := []string{e.adviseOnVerdict()}
	if e.Verdict != Failed { // nothing can be published until the history is sound
		for _, view := range e.UncomparedViews {
			sentences = append(sentences, e.adviseOnView(view))
		}
	}
	return strings.TrimSpace(strings.Join(sentences, " "))
}

func (e *Evidence) adviseOnVerdict() string {
	switch e.Verdict {
	case Drift:
		return e.adviseOnDrift()
	case Failed:
		return "Follow the runbook entry that each failed check names, and then replay again."
	case Empty:
		return e.adviseOnScope()
	case Incomplete:
		return "Deal with the error, and then replay again."
	}
	return ""
}

func (e *Evidence) adviseOnDrift() string {
	switch {
	case e.DryRun:
		return "To repair it, run the same replay again as a publish (`--publish`)."
	case e.NoProcessor:
		return "Start a processor with `" + e.command("process") + "`. It takes the repairs, which wait in Kafka. " +
			"Then publish again, to confirm them and to rebuild any view that has drifted."
	case e.Error != "":
		return "Deal with the error, and then publish again."
	}
	return "See that `stockledger status` shows an owner for every partition, and then publish again."
}

func (e *Evidence) adviseOnScope() string {
	switch {
	case e.Request.Everything():
		return ""
	case e.Request.SellerID == "" && e.Request.SKU == "":
		return "Check the scope's times, partitions and offsets."
	}
	return "Check the scope. A seller or a SKU must match exactly, in upper and lower case and in spaces, " +
		"also at its start and its end."
}

func (e *Evidence) adviseOnView(view UncomparedView) string {
	id, name := plainOr(view.ViewID, "VIEW"), plainOr(view.Name, "HOST")
	// A server names its own view after its host, since it cannot know at which URL others reach it.
	url, whichURL := "URL", ", where URL is that server's own address and not a load balancer's"
	if strings.HasPrefix(name, "http://") || strings.HasPrefix(name, "https://") {
		url, whichURL = name, ""
	}
	repair := e.command("replay --view " + url + " --publish")
	retire := e.command("replay --retire-view " + id)
	const advice = "Repair the view %s at %s with `%s`%s. If that server is gone for good, run `%s`."
	return fmt.Sprintf(advice, id, name, repair, whichURL, retire)
}

// command returns a command line for the replay's flow.
func (e *Evidence) command(arguments string) string {
	if e.Flow != string(flow.Default) {
		arguments += " --flow " + plainOr(e.Flow, "FLOW")
	}
	return "stockledger " + arguments
}

var plainWord = regexp.MustCompile(`^\w[\w.:/-]{0,255}$`)

// plainOr returns a placeholder for text that a shell might not take as one word. Advice
// is made from stored evidence, and people paste its commands.
func plainOr(text, placeholder string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return placeholder
}
