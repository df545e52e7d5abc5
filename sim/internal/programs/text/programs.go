// Package text has the programs that print and transform text. The two that are languages, sed and awk, have packages of
// their own.
//
// Text is bytes, as in the C locale. A program keeps no more of its input than it needs, so it can read an endless pipe.
// Error messages are busybox's, which differ from program to program.
package text

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/awk"
	"github.com/orrery-k8s/orrery/sim/internal/programs/sed"
	"github.com/orrery-k8s/orrery/sim/internal/programs/textio"
)

// Programs has the package's programs, by name.
var Programs = map[string]kernel.Program{
	"awk":       textio.Program(awk.Main),
	"base64":    textio.Program(base64Program),
	"cat":       textio.Program(cat),
	"clear":     textio.Program(clearScreen),
	"cmp":       textio.Program(compareFiles),
	"comm":      textio.Program(comm),
	"cut":       textio.Program(cut),
	"diff":      textio.Program(diff),
	"dos2unix":  textio.Program(dos2unix),
	"egrep":     textio.Program(grep),
	"envsubst":  textio.Program(envsubst),
	"expr":      textio.Program(expr),
	"fgrep":     textio.Program(grep),
	"fold":      textio.Program(fold),
	"grep":      textio.Program(grep),
	"head":      textio.Program(head),
	"hexdump":   textio.Program(hexdump),
	"less":      textio.Program(pager),
	"md5sum":    textio.Program(checksumWith(md5.New)),
	"more":      textio.Program(pager),
	"nl":        textio.Program(nl),
	"od":        textio.Program(od),
	"paste":     textio.Program(paste),
	"rev":       textio.Program(rev),
	"sed":       textio.Program(sed.Main),
	"seq":       textio.Program(seq),
	"sha1sum":   textio.Program(checksumWith(sha1.New)),
	"sha256sum": textio.Program(checksumWith(sha256.New)),
	"sha512sum": textio.Program(checksumWith(sha512.New)),
	"shuf":      textio.Program(shuf),
	"sort":      textio.Program(sort),
	"strings":   textio.Program(printStrings),
	"tac":       textio.Program(tac),
	"tail":      textio.Program(tail),
	"tee":       textio.Program(tee),
	"tr":        textio.Program(tr),
	"uniq":      textio.Program(uniq),
	"unix2dos":  textio.Program(dos2unix),
	"wc":        textio.Program(wc),
	"xargs":     textio.Program(xargs),
	"xxd":       textio.Program(xxd),
	"yes":       textio.Program(yes),
}
