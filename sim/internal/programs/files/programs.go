// Package files has the programs that list, copy and change files. They behave like those of busybox.
//
// A program is a thin layer over the system calls of package memfs, which check the permissions and the free space.
// A program that fails on one operand reports that, continues with the others, and then exits with code 1.
package files

import "github.com/orrery-k8s/orrery/sim/internal/kernel"

// Programs has the package's programs, by name.
var Programs = map[string]kernel.Program{
	"chmod": chmod,
	"chown": chown,
	"chgrp": chgrp,
	"cp":    cp,
	"ls":    ls,
	"mkdir": mkdir,
	"mv":    mv,
	"rm":    rm,
	"rmdir": rmdir,
	"touch": touch,
}
