package servers_test

import (
	"testing"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

func TestDatabasesFailAsTheirImagesDo(t *testing.T) {
	password := []string{"POSTGRES_PASSWORD=p", "MYSQL_ROOT_PASSWORD=p"}
	volumeAt := func(at string) map[string]*memfs.File { return map[string]*memfs.File{at: memfs.NewDir()} }
	const postgresData = "/var/lib/postgresql/data"
	user := &memfs.User{UID: 999, GID: 999}
	for want, s := range map[string]spec{
		"superuser password is not specified":           {image: "postgres"},
		"password option is not specified":              {image: "mysql:8.0"},
		"one of MARIADB_ROOT_PASSWORD":                  {image: "mariadb"},
		`MYSQL_USER="root"`:                             {image: "mysql", env: append([]string{"MYSQL_USER=root"}, password...)},
		`"root" execution of the PostgreSQL server`:     {image: "postgres", command: []string{"postgres"}},
		"Error: in 18+":                                 {image: "postgres", env: password, volumes: volumeAt(postgresData)},
		"initdb: error: could not change permissions":   {image: "postgres:16", env: password, volumes: volumeAt(postgresData), user: user},
		"exists but is not empty":                       {image: "postgres:16", env: password, files: map[string]string{postgresData + "/a": ""}},
		"(OS errno 13 - Permission denied)":             {image: "mysql", env: password, volumes: volumeAt("/var/lib/mysql"), user: user},
		`failed switching to "mysql": operation not pe`: {image: "mysql", env: password, user: &memfs.User{}},
	} {
		start(t, s).wantExit(1, want)
	}
	start(t, spec{image: "mysql", env: password, memoryLimit: 256 << 20}).wantExit(137, "Initializing database files")
}

func TestPostgres(t *testing.T) {
	t.Parallel()
	s := spec{image: "postgres:16", env: []string{"POSTGRES_PASSWORD=old", "POSTGRES_USER=app"}}
	s.volumes = map[string]*memfs.File{"/var/lib/postgresql/data": memfs.NewDir()}
	c := start(t, s).waitForLog("ready to accept connections")
	c.wantScript("pg_isready; psql -U app -tAc 'select 1;'", "/var/run/postgresql:5432 - accepting connections\n1\n")
	c.waitForLog(`FATAL:  role "root" does not exist`)
	c.SendSignal(kernel.SIGINT)
	c.wantExit(0, "received fast shutdown request")

	// The password is that of the first start.
	s.env = []string{"POSTGRES_PASSWORD=new"}
	client := start(t, s).waitForLog("ready to accept connections").startClient("postgres:alpine")
	const failed = `psql: error: connection to server at "server", port 5432 failed: `
	for script, want := range map[string]string{
		"pg_isready -h server": "server:5432 - accepting connections\n",
		"pg_isready -h nope":   "nope:5432 - no response\n[2]",
		"pg_isready":           "/var/run/postgresql:5432 - no response\n[2]",
		"psql postgres://app:old@server/app -c 'SELECT 1'": " ?column? \n----------\n        1\n(1 row)\n\n",
		"PGPASSWORD=new psql -h server -U app":             failed + "FATAL:  password authentication failed for user \"app\"\n[2]",
		"PGPASSWORD=old psql -h server -U app x":           failed + "FATAL:  database \"x\" does not exist\n[2]",
		"PGPASSWORD=old psql -h server -U app -c '\\l'":    "psql: SQL: not simulated; it needs real containers\n[127]",
	} {
		client.wantScript(script, want)
	}
	s.image = "postgres:17"
	start(t, s).wantExit(1, "database files are incompatible with server")
}

func TestMySQL(t *testing.T) {
	t.Parallel()
	env := []string{"MYSQL_ROOT_PASSWORD=p", "MYSQL_USER=app", "MYSQL_PASSWORD=q", "MYSQL_DATABASE=shop"}
	c := start(t, spec{image: "mysql:8.0", env: env, args: []string{"--character-set-server=utf8mb4"}}).waitForLog("ready for connections")
	c.wantScript("MYSQL_PWD=p mysqladmin ping", "mysqld is alive\n")
	c.wantScript("mysqladmin ping -h localhost",
		"mysqladmin: connect to server at 'localhost' failed\nerror: 'Access denied for user 'root'@'localhost' (using password: NO)'\n")
	client := c.startClient("mariadb:10.11")
	for script, want := range map[string]string{
		"mysql -h server -uapp -pq shop -e 'SELECT 1'": "1\n1\n",
		"mysql -h server -uapp -px":                    "ERROR 1045 (28000): Access denied for user 'app'@'10.244.1.3' (using password: YES)\n[1]",
		"mariadb -h server -pp nope":                   "ERROR 1049 (42000): Unknown database 'nope'\n[1]",
		"mysql -h nope":                                "ERROR 2005 (HY000): Unknown MySQL server host 'nope' (-2)\n[1]",
		"mysqladmin ping --silent":                     "[1]",
		"mysql -h server -pp -e 'SHOW TABLES'":         "mysql: SQL: not simulated; it needs real containers\n[127]",
	} {
		client.wantScript(script, want)
	}
	c.SendSignal(kernel.SIGTERM)
	c.wantExit(0, "Shutdown complete")
}
