// Package text has the programs that print and transform text. The two that are languages, sed and awk, have packages of
// their own.
//
// Text is bytes, as in the C locale. A program keeps no more of its input than it needs, so it can read an endless pipe.
// Error messages are busybox's, which differ from program to program.
package text

import (
	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/textio"
)

// Programs has the package's programs, by name.
var Programs = map[string]kernel.Program{
	"cat":   textio.Program(cat),
	"cut":   textio.Program(cut),
	"egrep": textio.Program(grep),
	"fgrep": textio.Program(grep),
	"grep":  textio.Program(grep),
	"head":  textio.Program(head),
	"seq":   textio.Program(seq),
	"sort":  textio.Program(sort),
	"tail":  textio.Program(tail),
	"tee":   textio.Program(tee),
	"tr":    textio.Program(tr),
	"uniq":  textio.Program(uniq),
	"wc":    textio.Program(wc),
	"yes":   textio.Program(yes),
}
