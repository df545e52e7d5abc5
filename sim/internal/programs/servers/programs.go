// Package servers lists the servers of well-known images, with their clients and their images' entrypoint scripts. Each
// product has a package of its own, and package daemon has what they share. The catalog says which image has which.
package servers

import (
	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/servers/agnhost"
	"github.com/orrery-k8s/orrery/sim/internal/programs/servers/apache"
	"github.com/orrery-k8s/orrery/sim/internal/programs/servers/etcd"
	"github.com/orrery-k8s/orrery/sim/internal/programs/servers/httpd"
	"github.com/orrery-k8s/orrery/sim/internal/programs/servers/listeners"
	"github.com/orrery-k8s/orrery/sim/internal/programs/servers/mysql"
	"github.com/orrery-k8s/orrery/sim/internal/programs/servers/nginx"
	"github.com/orrery-k8s/orrery/sim/internal/programs/servers/postgres"
	"github.com/orrery-k8s/orrery/sim/internal/programs/servers/redis"
)

// Programs has the package's programs, by name.
var Programs = map[string]kernel.Program{
	"agnhost":      agnhost.Main,
	"apache-httpd": apache.Main,
	"etcd":         etcd.Main,
	"httpd":        httpd.Main,
	"memcached":    listeners.Memcached,
	"mongod":       listeners.Mongod,

	"mysql":            mysql.Client,
	"mysql-entrypoint": mysql.Entrypoint,
	"mysqladmin":       mysql.Admin,
	"mysqld":           mysql.Server,

	"nginx":                nginx.Main,
	"nginx-entrypoint":     nginx.Entrypoint,
	"nginx-listen-on-ipv6": nginx.ListenOnIPv6,
	"nginx-templates":      nginx.FillInTemplates,

	"pg_isready":          postgres.IsReady,
	"postgres":            postgres.Server,
	"postgres-entrypoint": postgres.Entrypoint,
	"psql":                postgres.PSQL,

	"redis-cli":        redis.CLI,
	"redis-entrypoint": redis.Entrypoint,
	"redis-server":     redis.Server,
}
