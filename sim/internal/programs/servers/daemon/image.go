package daemon

import (
	"cmp"
	"errors"
	"path"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/accounts"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

// Version returns the version that an image has in an environment variable, with at least as many parts as fallback.
func Version(p *kernel.Process, variable, fallback string) string {
	version := cmp.Or(p.Getenv(variable), fallback)
	return version + strings.Repeat(".0", max(strings.Count(fallback, ".")-strings.Count(version, "."), 0))
}

// LookupUser returns the identity of a user in /etc/passwd.
func LookupUser(p *kernel.Process, name string) (memfs.User, bool) {
	user, found := accounts.Read(p).LookupUser(name)
	return memfs.User{UID: user.UID, GID: user.GID}, found
}

// CanSwitchUser reports whether a process may become another user. Root cannot if its capabilities have been dropped.
func CanSwitchUser(p *kernel.Process) bool {
	return p.User.Capabilities.Has(memfs.CapSetUID) && p.User.Capabilities.Has(memfs.CapSetGID)
}

// DropRoot does what the entrypoint of a database's image does as root. It gives the data directory to the database's
// user, and then becomes that user. If either fails, it ends the process.
func DropRoot(p *kernel.Process, userName, dataDir string) {
	user, found := LookupUser(p, userName)
	if p.User.UID != 0 || !found {
		return
	}
	giveTo(p, user, dataDir)
	if !CanSwitchUser(p) {
		p.Eprintf("error: failed switching to %q: operation not permitted\n", userName)
		p.Exit(1)
	}
	p.User = user
}

func giveTo(p *kernel.Process, user memfs.User, dir string) {
	for pending := []string{dir}; len(pending) > 0; pending = pending[1:] {
		p.Work(kernel.StatementCost)
		name := pending[0]
		info, err := p.Lstat(name)
		if err == nil && info.UID != user.UID {
			if err := p.Lchown(name, int64(user.UID), -1); err != nil {
				p.Eprintf("chown: changing ownership of '%s': %v\n", name, err)
				p.Exit(1)
			}
		}
		if info.IsDir() {
			children, _ := p.ReadDir(name)
			for _, child := range children {
				pending = append(pending, path.Join(name, child))
			}
		}
	}
}

// Exec ends an image's entrypoint script, as `exec "$@"` does.
func Exec(p *kernel.Process, command []string) int {
	if len(command) == 0 {
		return 0
	}
	err := p.Exec(command)
	if errors.Is(err, memfs.ErrNotExist) {
		p.Eprintf("%s: exec: %s: not found\n", p.Args[0], command[0])
		return 127
	}
	p.Eprintf("%s: exec: %s: %v\n", p.Args[0], command[0], err)
	return 126
}

// OpenLog opens a file for appending. In many images, the log file is a symbolic link to /dev/stdout or /dev/stderr,
// which is how its lines get to "kubectl logs".
func OpenLog(p *kernel.Process, name string) (*kernel.File, error) {
	return p.OpenFile(name, memfs.WriteOnly|memfs.Create|memfs.Append, 0o644)
}

// NextSignal waits for a signal on a channel that was passed to Notify.
func NextSignal(p *kernel.Process, signals <-chan kernel.Signal) kernel.Signal {
	select {
	case signal := <-signals:
		return signal
	case <-p.Context().Done():
		p.WaitUntilKilled()
		return 0
	}
}

// StartWorker starts a child that only stands for a server's workers in the output of ps. The server's own threads do
// their work.
func StartWorker(p *kernel.Process, user memfs.User, title string, memory int64) (*kernel.Process, error) {
	hasStarted := make(chan struct{})
	worker, err := p.Start(kernel.Command{Args: []string{title}, Background: true, Main: func(worker *kernel.Process) int {
		worker.User = user
		worker.SetTitle(title)
		worker.Allocate(memory)
		close(hasStarted)
		select {
		case <-p.Done():
		case <-worker.Done():
		}
		return 0
	}})
	if err != nil {
		return nil, err
	}
	select {
	case <-hasStarted:
	case <-worker.Done():
	}
	return worker, nil
}
