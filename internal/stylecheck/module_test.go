package stylecheck

import (
	"fmt"
	"io/fs"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestModuleFollowsTheRules(t *testing.T) {
	module := os.DirFS("../..")
	_, err := fs.Stat(module, "go.mod")
	require.NoError(t, err, "the check must start at the module's root")

	violations, err := CheckTree(module)
	require.NoError(t, err)
	for _, violation := range violations {
		// t.Error would put this file's name first, in the way of grep and of an editor's jump to the line.
		fmt.Println(violation)
	}
	if len(violations) > 0 {
		t.Errorf("violations of style, listed above: %d", len(violations))
	}
}
