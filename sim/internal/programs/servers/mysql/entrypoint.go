package mysql

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/servers/daemon"
)

const initializationCost = 1500 * time.Millisecond

// Entrypoint is the image's docker-entrypoint.sh. It initializes an empty data directory, and then becomes the server.
func Entrypoint(p *kernel.Process) int {
	command := p.Args[1:]
	if len(command) > 0 && strings.HasPrefix(command[0], "-") {
		command = append([]string{flavorOf(p).server}, command...)
	}
	if len(command) == 0 || (command[0] != "mysqld" && command[0] != "mariadbd") || slices.Contains(command, "--version") {
		return daemon.Exec(p, command)
	}
	note(p, "Entrypoint script for %s Server %s started.", flavorOf(p).name, flavorOf(p).version)
	dir := readOptions(p, command[1:])["datadir"]
	if err := p.MkdirAll(dir, 0o755); err != nil {
		p.Eprintf("mkdir: cannot create directory '%s': %v\n", dir, err)
		return 1
	}
	if p.User.UID == 0 {
		note(p, "Switching to dedicated user 'mysql'")
		daemon.DropRoot(p, "mysql", dir)
	}
	if _, err := p.Stat(path.Join(dir, "mysql")); err != nil {
		initialize(p, dir)
	}
	return daemon.Exec(p, command)
}

func logLine(level, message string) string {
	return fmt.Sprintf("%s [%s] [Entrypoint]: %s\n", time.Now().UTC().Format("2006-01-02 15:04:05-07:00"), level, message)
}

func note(p *kernel.Process, format string, args ...any) {
	p.Print(logLine("Note", fmt.Sprintf(format, args...)))
}

func exitWithError(p *kernel.Process, message string) {
	p.Eprintf("%s", logLine("ERROR", message))
	p.Exit(1)
}

// setting returns an environment variable. MariaDB's image also accepts MySQL's names.
func setting(p *kernel.Process, name string) string {
	return cmp.Or(daemon.GetenvOrFile(p, flavorOf(p).prefix+name), daemon.GetenvOrFile(p, "MYSQL_"+name))
}

func initialize(p *kernel.Process, dir string) {
	flavor, database := flavorOf(p), newDatabase(p)
	note(p, "Initializing database files")
	p.Allocate(flavor.memory)
	names, _ := p.ReadDir(dir)
	isData := func(name string) bool { return !strings.HasPrefix(name, ".") && name != "lost+found" }
	if flavor.name == "MySQL" && slices.ContainsFunc(names, isData) {
		logAsServer(p, "ERROR", "--initialize specified but the data directory has files in it. Aborting.")
		p.Exit(1)
	}
	checkWritable(p, dir)
	p.Compute(initializationCost)
	err := database.Write(p, dir)
	if err == nil {
		err = p.Mkdir(path.Join(dir, "mysql"), 0o750)
	}
	if err != nil {
		exitWithError(p, fmt.Sprint("Unable to initialize the database: ", err))
	}
	note(p, "Database files initialized")
	daemon.DeclineInitScripts(p)
	note(p, "%s init process done. Ready for start up.", flavor.name)
}

// newDatabase returns the users and databases that the environment asks for.
func newDatabase(p *kernel.Process) daemon.Database {
	password := setting(p, "ROOT_PASSWORD")
	if setting(p, "RANDOM_ROOT_PASSWORD") != "" {
		password = rand.Text()
		note(p, "GENERATED ROOT PASSWORD: %s", password)
	}
	if password == "" && setting(p, "ALLOW_EMPTY_PASSWORD") == "" && setting(p, "ALLOW_EMPTY_ROOT_PASSWORD") == "" {
		exitWithError(p, "Database is uninitialized and password option is not specified\n    You need to specify one of "+
			flavorOf(p).passwordVariables)
	}
	database := daemon.Database{
		Passwords: map[string]string{"root": password},
		Names:     []string{"", "mysql", "sys", "information_schema", "performance_schema", setting(p, "DATABASE")},
	}
	switch user := setting(p, "USER"); {
	case user == "root" && flavorOf(p).name == "MySQL":
		exitWithError(p, `MYSQL_USER="root", MYSQL_USER and MYSQL_PASSWORD are for configuring a regular user and cannot be used `+
			"for the root user")
	case user != "" && user != "root" && setting(p, "PASSWORD") != "":
		database.Passwords[user] = setting(p, "PASSWORD")
	}
	return database
}
