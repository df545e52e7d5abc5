package text

import (
	"encoding/hex"
	"hash"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
	"github.com/orrery-k8s/orrery/sim/internal/programs/textio"
)

// A checksummer is one run of a program such as sha256sum.
type checksummer struct {
	*textio.Process
	flags   getopt.CommandLine
	newHash func() hash.Hash
}

// checksumWith returns the program for a hash function.
func checksumWith(newHash func() hash.Hash) func(p *textio.Process) int {
	return func(p *textio.Process) int {
		c := checksummer{p, getopt.Parse(p.Process, "c s w"), newHash}
		if !c.flags.Has("c") && len(c.flags.Options) > 0 {
			p.Usage(1, "[-c[sw]] [FILE]...")
		}
		code := 0
		for _, name := range orStdin(c.flags.Operands) {
			if c.flags.Has("c") {
				code = max(code, c.checkList(name))
			} else if sum, ok := c.sumOf(name); ok {
				p.Printf("%s  %s\n", sum, name)
			} else {
				code = 1
			}
		}
		return code
	}
}

// sumOf returns the checksum of a file, or reports why it cannot.
func (c checksummer) sumOf(name string) (string, bool) {
	in, err := c.OpenInput(name)
	if err != nil {
		c.Fail(1, cannotOpen, name, err)
		return "", false
	}
	defer in.Close()
	sum := c.newHash()
	for chunk := range in.Chunks() {
		c.WorkOn(len(chunk), textio.ByteCost)
		sum.Write(chunk)
	}
	if in.Err != nil {
		c.Fail(1, "can't read '%s': %v", name, in.Err)
		return "", false
	}
	return hex.EncodeToString(sum.Sum(nil)), true
}

// checkList checks the files that a list names. Each of its lines is a checksum, two spaces and a name.
func (c checksummer) checkList(listName string) int {
	list := mustOpen(c.Process, listName, nameAndError)
	defer list.Close()
	total, failed := 0, 0
	for line := range list.Lines() {
		total++
		if !c.checkLine(line) {
			failed++
		}
	}
	switch {
	case total == 0:
		return c.Fail(1, "%s: no checksum lines found", listName)
	case failed == 0:
		return 0
	case c.flags.Has("s"):
		return 1
	}
	return c.Fail(1, "WARNING: %d of %d computed checksums did NOT match", failed, total)
}

func (c checksummer) checkLine(line string) bool {
	wanted, name, found := strings.Cut(line, "  ")
	if !found {
		wanted, name, found = strings.Cut(line, " *")
	}
	if !found {
		if c.flags.Has("w") {
			c.Fail(1, "invalid format")
		}
		return false
	}
	sum, isRead := c.sumOf(name)
	matches, result := true, "OK"
	if !isRead || sum != wanted {
		matches, result = false, "FAILED"
	}
	if !c.flags.Has("s") {
		c.Printf("%s: %s\n", name, result)
	}
	return matches
}
