// Package files has the programs that list, copy and change files. They behave like those of busybox.
//
// A program is a thin layer over the system calls of package memfs, which check the permissions and the free space.
// A program that fails on one operand reports that, continues with the others, and then exits with code 1.
//
// Some images have the GNU versions of these programs, which accept more. What only those accept, such as
// "find -size +1M", is reported as not simulated. Busybox's error would be wrong for such an image.
package files

import "github.com/orrery-k8s/orrery/sim/internal/kernel"

// Programs has the package's programs, by name.
var Programs = map[string]kernel.Program{
	"basename":   basename,
	"chgrp":      chgrp,
	"chmod":      chmod,
	"chown":      chown,
	"cp":         cp,
	"dd":         dd,
	"df":         df,
	"dirname":    dirname,
	"du":         du,
	"fallocate":  fallocate,
	"find":       find,
	"gunzip":     gunzip,
	"gzip":       gzipProgram,
	"install":    install,
	"ln":         ln,
	"ls":         ls,
	"mkdir":      mkdir,
	"mktemp":     mktemp,
	"mount":      mount,
	"mountpoint": mountpoint,
	"mv":         mv,
	"readlink":   readlink,
	"realpath":   realpath,
	"rm":         rm,
	"rmdir":      rmdir,
	"stat":       stat,
	"sync":       syncProgram,
	"tar":        tarProgram,
	"touch":      touch,
	"truncate":   truncate,
	"unlink":     unlink,
	"which":      which,
	"zcat":       zcat,
}
