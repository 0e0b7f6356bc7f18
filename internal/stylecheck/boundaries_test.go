package stylecheck

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const modulePath = "github.com/stockledger/stockledger"

var publicPackages = []string{"cluster", "client", "codec", "ledger", "processor", "replay", "revert", "view"}

// A leakFinder follows all that a package's importer can reach.
type leakFinder struct {
	visited map[types.Type]bool
	leaks   []string
}

// internalTypesShownBy returns a line for each way from an exported name to a type of an internal package.
func internalTypesShownBy(pkg *types.Package) []string {
	finder := leakFinder{visited: map[types.Type]bool{}}
	for _, name := range pkg.Scope().Names() {
		if object := pkg.Scope().Lookup(name); object.Exported() {
			finder.visit(pkg.Name()+"."+name, object.Type())
		}
	}
	return finder.leaks
}

// enter reports whether a type that has a name is one to look into.
func (f *leakFinder) enter(way string, name *types.TypeName, arguments *types.TypeList) bool {
	for argument := range arguments.Types() {
		f.visit(way, argument)
	}
	if name.Pkg() == nil || !strings.HasPrefix(name.Pkg().Path(), modulePath) {
		return false
	}
	if slices.Contains(strings.Split(name.Pkg().Path(), "/"), "internal") {
		f.leaks = append(f.leaks, fmt.Sprintf("%s shows %s.%s", way, name.Pkg().Name(), name.Name()))
		return false
	}
	isNew := !f.visited[name.Type()]
	f.visited[name.Type()] = true
	return isNew
}

func (f *leakFinder) visit(way string, t types.Type) {
	switch t := t.(type) {
	case *types.Alias:
		if f.enter(way, t.Obj(), t.TypeArgs()) {
			f.visitTypeParameters(way, t.TypeParams())
			f.visit(way, t.Rhs())
		}
	case *types.Named:
		if f.enter(way, t.Obj(), t.TypeArgs()) {
			f.visitTypeParameters(way, t.TypeParams())
			f.visit(way, t.Underlying())
			for method := range t.Methods() {
				f.visitMember(way, method)
			}
		}
	case *types.Struct:
		for field := range t.Fields() {
			// An embedded type lends its fields and methods, even if its own name is not exported.
			if field.Exported() || field.Embedded() {
				f.visit(way+"."+field.Name(), field.Type())
			}
		}
	case *types.Interface:
		for embedded := range t.EmbeddedTypes() {
			f.visit(way, embedded)
		}
		for method := range t.ExplicitMethods() {
			f.visitMember(way, method)
		}
	case *types.Union:
		for term := range t.Terms() {
			f.visit(way, term.Type())
		}
	case *types.Signature:
		f.visitTypeParameters(way, t.TypeParams())
		f.visit(way, t.Params())
		f.visit(way, t.Results())
	case *types.Tuple:
		for variable := range t.Variables() {
			f.visit(way, variable.Type())
		}
	case *types.Map:
		f.visit(way, t.Key())
		f.visit(way, t.Elem())
	case interface{ Elem() types.Type }: // a pointer, slice, array or channel
		f.visit(way, t.Elem())
	}
}

func (f *leakFinder) visitMember(way string, member types.Object) {
	if member.Exported() {
		f.visit(way+"."+member.Name(), member.Type())
	}
}

func (f *leakFinder) visitTypeParameters(way string, parameters *types.TypeParamList) {
	for parameter := range parameters.TypeParams() {
		f.visit(way, parameter.Constraint())
	}
}

// compiledPackages returns an importer of the public packages and all that they import.
func compiledPackages(t *testing.T) types.Importer {
	t.Helper()
	arguments := []string{"list", "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}"}
	for _, name := range publicPackages {
		arguments = append(arguments, modulePath+"/"+name)
	}
	command := exec.CommandContext(t.Context(), "go", arguments...)
	command.Stderr = os.Stderr
	listing, err := command.Output()
	require.NoError(t, err)
	files := map[string]string{}
	for line := range strings.Lines(string(listing)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		files[path] = file
	}
	return importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(files[path])
	})
}

func TestPublicPackagesShowNoInternalType(t *testing.T) {
	compiled := compiledPackages(t)
	for _, name := range publicPackages {
		pkg, err := compiled.Import(modulePath + "/" + name)
		require.NoError(t, err)
		require.NotEmpty(t, pkg.Scope().Names())
		for _, leak := range internalTypesShownBy(pkg) {
			t.Error(leak)
		}
	}
}

type onePackage struct{ pkg *types.Package }

func (o onePackage) Import(string) (*types.Package, error) { return o.pkg, nil }

func typeCheck(t *testing.T, path, source string, imported *types.Package) *types.Package {
	t.Helper()
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "sample.go", source, 0)
	require.NoError(t, err)
	config := types.Config{Importer: onePackage{imported}}
	pkg, err := config.Check(modulePath+"/"+path, files, []*ast.File{file}, nil)
	require.NoError(t, err)
	return pkg
}

func TestEachWayOfShowingAnInternalTypeIsFound(t *testing.T) {
	inner := typeCheck(t, "internal/inner", "package inner; type T struct{}; type I interface{ M() }", nil)
	for declarations, leaks := range map[string]bool{
		"type A = inner.T":                               true,
		"var V map[string][]*inner.T":                    true,
		"type S struct{ F chan inner.T }":                true,
		"type S struct{ inner.T }":                       true,
		"type S struct{ s }; type s struct{ F inner.T }": true,
		"type S int; func (*S) M(inner.T) {}":            true,
		"type I interface{ inner.I }":                    true,
		"type I interface{ M() inner.T }":                true,
		"func F(func(inner.T)) {}":                       true,
		"func F[X inner.I]() {}":                         true,
		"type G[X any] struct{}; var V G[inner.T]":       true,
		"func F() (r s) { return }; type s []inner.T":    true,
		"type S struct{ f inner.T; Next *S }":            false,
		"type S int; func (S) m(inner.T) {}":             false,
		"func f(inner.T) {}":                             false,
	} {
		pkg := typeCheck(t, "sample", `package sample; import "inner"; `+declarations, inner)
		require.Equal(t, leaks, len(internalTypesShownBy(pkg)) > 0, declarations)
	}
}

// An operation declares its fields once, and the rest of the code follows from that.
func TestOnlyTheLedgerAndTheDerivedIDNameAnOperationsField(t *testing.T) {
	module := os.DirFS("../..")
	paths, err := sourcePaths(module)
	require.NoError(t, err)
	var naming []string
	for _, path := range paths {
		source, err := fs.ReadFile(module, path)
		require.NoError(t, err)
		if !strings.HasSuffix(path, "_test.go") && bytes.Contains(bytes.ToLower(source), []byte("minquantity")) {
			naming = append(naming, path)
		}
	}
	require.Contains(t, naming, "ledger/adjust.go")
	for _, path := range naming {
		isAllowed := strings.HasPrefix(path, "ledger/") || strings.HasPrefix(path, "internal/ledgermodel/")
		require.True(t, isAllowed || path == "codec/derive.go", "minQuantity is in %s", path)
	}
}
