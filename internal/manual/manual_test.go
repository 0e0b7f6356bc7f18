package manual

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPageSuitsTheConsoleAndNamesTheFilesThatItCannotLinkTo(t *testing.T) {
	const source = "# Using `send`\n\n" +
		"See [the *rules*](../deploy/alerts.yml), [`go.mod`](../go.mod) and [lag](runbook.md#lag).\n\n" +
		"<script>alert(1)</script>\n\n" +
		"| Rate |\n|---:|\n| 5 |\n"
	pages, err := Pages(fstest.MapFS{"send.md": {Data: []byte(source)}})
	require.NoError(t, err)

	page := string(pages["send.md"])
	assert.Contains(t, page, "See the <em>rules</em> (in the source code: deploy/alerts.yml), "+
		`<code>go.mod</code> (in the source code) and <a href="runbook.md#lag">lag</a>.`)
	assert.Contains(t, page, `<td align="right">5</td>`)
	assert.NotContains(t, page, "<script")
	assert.Contains(t, string(pages[Contents]), `<a href="send.md">Using send</a>`)
}
