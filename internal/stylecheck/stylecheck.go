// Package stylecheck holds the two rules of style that gofmt, Prettier and the linters do not enforce:
//
//   - The init statement of an if or a switch only declares, with :=. A reader who skims a condition does not expect
//     it to change anything.
//   - No line of Go, JavaScript, CSS, HTML or shell is wider than 120 columns.
//
// Its test applies them to the whole module, and prints each violation on a line that starts with the file's path:
//
//	go test ./internal/stylecheck | grep ^ledger/
package stylecheck

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	maxColumns = 120
	tabColumns = 4
)

var checkedExtensions = []string{".go", ".js", ".css", ".html", ".sh"}

// These folders hold none of the project's own source.
var skippedFolders = []string{".git", "node_modules", "vendor"}

// A Violation is one breach of a rule.
type Violation struct {
	Path    string // from the root of the tree, with forward slashes
	Line    int
	Message string
}

func (v Violation) String() string {
	return fmt.Sprintf("%s:%d: %s", v.Path, v.Line, v.Message)
}

// CheckTree returns the violations in a tree, file by file and then by line.
// A Go file that does not parse is an error.
func CheckTree(tree fs.FS) ([]Violation, error) {
	paths, err := sourcePaths(tree)
	if err != nil {
		return nil, err
	}
	var violations []Violation
	for _, filePath := range paths {
		found, err := checkFile(tree, filePath)
		if err != nil {
			return nil, err
		}
		violations = append(violations, found...)
	}
	return violations, nil
}

func sourcePaths(tree fs.FS) ([]string, error) {
	var paths []string
	err := fs.WalkDir(tree, ".", func(filePath string, file fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if file.IsDir() && slices.Contains(skippedFolders, file.Name()) {
			return fs.SkipDir
		}
		if file.Type().IsRegular() && slices.Contains(checkedExtensions, path.Ext(filePath)) {
			paths = append(paths, filePath)
		}
		return nil
	})
	return paths, err
}

func checkFile(tree fs.FS, filePath string) ([]Violation, error) {
	source, err := fs.ReadFile(tree, filePath)
	if err != nil {
		return nil, err
	}
	violations := checkLineWidths(filePath, string(source))
	if path.Ext(filePath) != ".go" {
		return violations, nil
	}
	inHeaders, err := checkHeaders(filePath, source)
	if err != nil {
		return nil, err
	}
	violations = append(violations, inHeaders...)
	slices.SortStableFunc(violations, func(a, b Violation) int { return cmp.Compare(a.Line, b.Line) })
	return violations, nil
}

func checkLineWidths(filePath, source string) []Violation {
	var violations []Violation
	for index, line := range strings.Split(source, "\n") {
		width := lineWidth(line)
		if width > maxColumns {
			message := fmt.Sprintf("line is %d columns wide; the limit is %d", width, maxColumns)
			violations = append(violations, Violation{Path: filePath, Line: index + 1, Message: message})
		}
	}
	return violations
}

// lineWidth gives a tab four columns wherever it stands, and any other rune one.
func lineWidth(line string) int {
	line = strings.TrimSuffix(line, "\r")
	tabs := strings.Count(line, "\t")
	otherRunes := utf8.RuneCountInString(line) - tabs
	return tabs*tabColumns + otherRunes
}

func checkHeaders(filePath string, source []byte) ([]Violation, error) {
	fileSet := token.NewFileSet()
	file, err := parser.ParseFile(fileSet, filePath, source, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	var violations []Violation
	for node := range ast.Preorder(file) {
		keyword, statement := initStatement(node)
		if statement == nil || isDeclaration(statement) {
			continue
		}
		violations = append(violations, Violation{
			Path:    filePath,
			Line:    fileSet.Position(statement.Pos()).Line,
			Message: keyword + " header may only declare with :=; move its first statement to a line of its own",
		})
	}
	return violations, nil
}

// initStatement returns what stands before the semicolon of an if or a switch, or nil.
func initStatement(node ast.Node) (keyword string, statement ast.Stmt) {
	switch node := node.(type) {
	case *ast.IfStmt:
		return "if", node.Init
	case *ast.SwitchStmt:
		return "switch", node.Init
	case *ast.TypeSwitchStmt:
		return "switch", node.Init
	default:
		return "", nil
	}
}

func isDeclaration(statement ast.Stmt) bool {
	assignment, ok := statement.(*ast.AssignStmt)
	return ok && assignment.Tok == token.DEFINE
}
