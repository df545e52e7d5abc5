// Package source is Orrery's own source, as it was when the binary was built.
package source

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"regexp"
	"strconv"
)

// Files has the paths of the repository. It is set by importing the package at the top of the module.
var Files fs.FS

// A Function is the text of a function, with its comment.
type Function struct {
	File  string `json:"file"`
	First int    `json:"first"` // the number of the text's first line
	Line  int    `json:"line"`  // the number of the line that was asked for
	Text  string `json:"text"`
}

var place = regexp.MustCompile(`(\S+\.go):(\d+)$`)

// At returns the function around a place, as a cause record gives it: "reconcile in scheduler/decide.go:42".
func At(where string) (Function, error) {
	match := place.FindStringSubmatch(where)
	if match == nil {
		return Function{}, fmt.Errorf("%q names no line of a Go file", where)
	}
	text, err := fs.ReadFile(Files, match[1])
	if err != nil {
		return Function{}, fmt.Errorf("%s is not a file of this Orrery", match[1])
	}
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, match[1], text, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return Function{}, err
	}
	line, _ := strconv.Atoi(match[2])
	for _, declaration := range file.Decls {
		from, to := positions.Position(declaration.Pos()), positions.Position(declaration.End())
		if function, ok := declaration.(*ast.FuncDecl); ok && function.Doc != nil {
			from = positions.Position(function.Doc.Pos())
		}
		if from.Line <= line && line <= to.Line {
			return Function{File: match[1], First: from.Line, Line: line, Text: string(text[from.Offset:to.Offset])}, nil
		}
	}
	return Function{}, fmt.Errorf("line %d of %s is in no function: the cluster may be of another release", line, match[1])
}
