package stylecheck

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
)

// checkSamples checks a tree that is given as each file's source by its path.
func checkSamples(t *testing.T, sources map[string]string) []Violation {
	t.Helper()
	tree := fstest.MapFS{}
	for filePath, source := range sources {
		tree[filePath] = &fstest.MapFile{Data: []byte(source)}
	}
	violations, err := CheckTree(tree)
	require.NoError(t, err)
	return violations
}

func locations(violations []Violation) []string {
	var found []string
	for _, violation := range violations {
		found = append(found, fmt.Sprintf("%s:%d", violation.Path, violation.Line))
	}
	return found
}

// inFunction returns a Go file in which the statements start on line 3.
func inFunction(statements string) string {
	return "package sample\nfunc f() {\n" + statements + "\n}\n"
}

func TestHeadersThatOnlyDeclarePass(t *testing.T) {
	samples := []string{
		"if ready {}",
		"if ; ready {}",
		"if err := f(); err != nil {}",
		"if value, ok := <-values; ok {}",
		"if err := run(func() { n++ }); err != nil {}",
		"switch {}",
		"switch n := f(); n {}",
		"switch value := x.(type) {}",
		"switch x := f(); x.(type) {}",
		"for n = 0; n < 3; n++ {}",
		"// if n++; n > 1 {}",
		`s = "if n++; n > 1 {}"`,
	}
	for _, sample := range samples {
		t.Run(sample, func(t *testing.T) {
			require.Empty(t, checkSamples(t, map[string]string{"a.go": inFunction(sample)}))
		})
	}
}

func TestHeadersThatDoMoreThanDeclareFail(t *testing.T) {
	samples := []string{
		"if err = f(); err != nil {}",
		"if _, err = f(); err != nil {}",
		"if seen[key] = true; len(seen) > 1 {}",
		"if n += 2; n > 1 {}",
		"if n++; n > 1 {}",
		"if n--; n > 1 {}",
		"if f(); ready {}",
		"if values <- 1; ready {}",
		"if <-done; ready {}",
		"if ready {} else if n = f(); n > 1 {}",
		"if err := run(func() { if n++; n > 1 {} }); err != nil {}",
		"switch n = f(); n {}",
		"switch f(); {}",
		"switch x = f(); value := x.(type) {}",
	}
	for _, sample := range samples {
		t.Run(sample, func(t *testing.T) {
			violations := checkSamples(t, map[string]string{"a.go": inFunction(sample)})
			require.Equal(t, []string{"a.go:3"}, locations(violations))
		})
	}
}

func TestLineWidths(t *testing.T) {
	samples := []struct {
		name   string
		widest string // one more character passes the limit
	}{
		{name: "letters", widest: strings.Repeat("x", 120)},
		{name: "runes of several bytes", widest: strings.Repeat("…", 120)},
		{name: "leading tabs", widest: "\t\t" + strings.Repeat("x", 112)},
		{name: "a tab inside the line", widest: "x\t" + strings.Repeat("x", 115)},
	}
	for _, sample := range samples {
		t.Run(sample.name, func(t *testing.T) {
			for _, ending := range []string{"\n", "\r\n", ""} {
				violations := checkSamples(t, map[string]string{
					"fits.js": "\n" + sample.widest + ending,
					"wide.js": "\n" + sample.widest + "x" + ending,
				})
				require.Equal(t, []string{"wide.js:2"}, locations(violations), "line ending %q", ending)
			}
		})
	}
}

func TestOnlySourceFilesAreChecked(t *testing.T) {
	checked := []string{".ci/a.sh", "a.css", "a.go", "a.html", "a.js", "deep/er/a_test.go"}
	ignored := []string{"a.md", "a.json", ".git/a.sh", "vendor/a.go", "web/node_modules/a.js"}
	wideSource := "package sample // " + strings.Repeat("x", 120)

	sources := map[string]string{}
	var want []string
	for _, filePath := range checked {
		sources[filePath] = wideSource
		want = append(want, filePath+":1")
	}
	for _, filePath := range ignored {
		sources[filePath] = wideSource
	}
	require.Equal(t, want, locations(checkSamples(t, sources)))
}

func TestViolationsStartWithTheirPathAndComeInLineOrder(t *testing.T) {
	source := inFunction("if n++; ready {}\n" + strings.Repeat("/", 121) + "\nswitch f(); {}")
	var printed []string
	for _, violation := range checkSamples(t, map[string]string{"view/a.go": source}) {
		printed = append(printed, violation.String())
	}
	require.Equal(t, []string{
		"view/a.go:3: if header may only declare with :=; move its first statement to a line of its own",
		"view/a.go:4: line is 121 columns wide; the limit is 120",
		"view/a.go:5: switch header may only declare with :=; move its first statement to a line of its own",
	}, printed)
}

func TestGoThatDoesNotParseIsAnError(t *testing.T) {
	_, err := CheckTree(fstest.MapFS{"view/a.go": {Data: []byte(inFunction("if {}"))}})
	require.ErrorContains(t, err, "view/a.go:3")
}
