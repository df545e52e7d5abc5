package learn

import (
	"fmt"
	"go/ast"
	goparser "go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"regexp"
	"strings"

	"github.com/orrery-k8s/orrery/internal/source"
)

// A Reading is a function that a lesson links to, as in [`rollout.next`](../../controllers/internal/deployment/rollout.go).
type Reading struct{ Symbol, File string }

var readingLink = regexp.MustCompile("\\[`([\\w.]+)`\\]\\(([^):]+\\.go)\\)")

// Readings returns the functions that a step's text links to.
func (s *Step) Readings() (readings []Reading) {
	for _, b := range s.Text {
		for _, link := range readingLink.FindAllStringSubmatch(b.text, -1) {
			readings = append(readings, Reading{link[1], inRepository(link[2])})
		}
	}
	return readings
}

func inRepository(link string) string { return strings.TrimLeft(link, "./") }

// Function returns the text, as it is in this binary.
func (r Reading) Function() (source.Function, error) {
	text, err := fs.ReadFile(source.Files, r.File)
	if err != nil {
		return source.Function{}, fmt.Errorf("%s is not a file of this Orrery", r.File)
	}
	positions := token.NewFileSet()
	file, err := goparser.ParseFile(positions, r.File, text, goparser.SkipObjectResolution)
	if err != nil {
		return source.Function{}, err
	}
	for _, declaration := range file.Decls {
		if function, ok := declaration.(*ast.FuncDecl); ok && (r.Symbol == function.Name.Name || r.Symbol == fullName(function)) {
			return source.At(fmt.Sprintf("%s:%d", r.File, positions.Position(function.Pos()).Line))
		}
	}
	return source.Function{}, fmt.Errorf("%s has no function %s", r.File, r.Symbol)
}

// fullName returns "rollout.next" for a method.
func fullName(function *ast.FuncDecl) string {
	if function.Recv == nil {
		return function.Name.Name
	}
	receiver, _, _ := strings.Cut(strings.TrimPrefix(types.ExprString(function.Recv.List[0].Type), "*"), "[")
	return receiver + "." + function.Name.Name
}
