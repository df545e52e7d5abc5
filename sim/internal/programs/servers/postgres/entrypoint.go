package postgres

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/servers/daemon"
)

const (
	initializationCost = 700 * time.Millisecond
	oldDataDir         = "/var/lib/postgresql/data" // where the images before version 18 have their data
)

// Entrypoint is the image's docker-entrypoint.sh. It initializes an empty data directory, and then becomes the server.
func Entrypoint(p *kernel.Process) int {
	command := p.Args[1:]
	if len(command) > 0 && strings.HasPrefix(command[0], "-") {
		command = append([]string{"postgres"}, command...)
	}
	if len(command) == 0 || command[0] != "postgres" || slices.Contains(command, "--version") {
		return daemon.Exec(p, command)
	}
	dir := p.Getenv("PGDATA")
	if err := p.MkdirAll(dir, 0o755); err != nil {
		p.Eprintf("mkdir: cannot create directory '%s': %v\n", dir, err)
		return 1
	}
	if err := p.Chmod(dir, 0o700); err != nil {
		p.Eprintf("chmod: changing permissions of '%s': %v\n", dir, err)
	}
	daemon.DropRoot(p, "postgres", dir)
	if _, err := p.Stat(path.Join(dir, "PG_VERSION")); err == nil {
		p.Print("\nPostgreSQL Database directory appears to contain a database; Skipping initialization\n\n")
	} else if !initialize(p, dir) {
		return 1
	}
	return daemon.Exec(p, command)
}

func initialize(p *kernel.Process, dir string) bool {
	if mount, err := p.MountOf(oldDataDir); err == nil && mount.Path == oldDataDir && strings.HasSuffix(dir, "/docker") {
		p.Eprintf("Error: in 18+, these Docker images are configured to store database data in %s.\n"+
			"       Mount the volume at /var/lib/postgresql, not at %s.\n", dir, oldDataDir)
		return false
	}
	user := cmp.Or(daemon.GetenvOrFile(p, "POSTGRES_USER"), "postgres")
	password := daemon.GetenvOrFile(p, "POSTGRES_PASSWORD")
	database := daemon.Database{
		Passwords: map[string]string{user: password},
		Names:     []string{"postgres", "template1", cmp.Or(daemon.GetenvOrFile(p, "POSTGRES_DB"), user)},
		TrustsAll: p.Getenv("POSTGRES_HOST_AUTH_METHOD") == "trust",
	}
	if password == "" && !database.TrustsAll {
		p.Eprintf("Error: Database is uninitialized and superuser password is not specified.\n" +
			"       You must specify POSTGRES_PASSWORD to a non-empty value for the superuser.\n")
		return false
	}
	if names, _ := p.ReadDir(dir); len(names) > 0 {
		p.Eprintf("initdb: error: directory %q exists but is not empty\n", dir)
		return false
	}
	if err := p.Chmod(dir, 0o700); err != nil {
		p.Eprintf("initdb: error: could not change permissions of directory %q: %v\n", dir, err)
		return false
	}
	p.Allocate(memory)
	p.Compute(initializationCost)
	err := database.Write(p, dir)
	if err == nil {
		err = p.WriteFile(path.Join(dir, "PG_VERSION"), []byte(majorVersion(p)+"\n"))
	}
	if err != nil {
		p.Eprintf("initdb: error: could not write to directory %q: %v\n", dir, err)
		return false
	}
	daemon.DeclineInitScripts(p)
	p.Print("\nPostgreSQL init process complete; ready for start up.\n\n")
	return true
}
