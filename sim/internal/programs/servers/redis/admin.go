package redis

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

func ping(_ *client, args []string) any {
	if len(args) > 0 {
		return args[0]
	}
	return status("PONG")
}

func auth(c *client, args []string) any {
	password := c.config.get("requirepass")
	if password == "" && len(args) == 1 {
		return failure("ERR AUTH <password> called without any password configured for the default user. " +
			"Are you sure your configuration is correct?")
	}
	if (len(args) == 2 && args[0] != "default") || (password != "" && args[len(args)-1] != password) {
		return failure("WRONGPASS invalid username-password pair or user is disabled.")
	}
	c.isAuthenticated = true
	return ok
}

func selectDatabase(c *client, args []string) any {
	number, isInteger := parseInteger(args[0])
	if !isInteger {
		return notAnInteger
	}
	if number < 0 || number >= c.config.number("databases") {
		return failure("ERR DB index is out of range")
	}
	c.database = number
	return ok
}

func role(*client, []string) any { return []any{"master", 0, []any{}} }

func save(c *client, _ []string) any {
	if !c.saveSnapshot() {
		return failure("ERR")
	}
	return ok
}

func backgroundSave(c *client, _ []string) any {
	c.saveInBackground()
	return status("Background saving started")
}

func lastSave(c *client, _ []string) any { return c.lastSave.Unix() }

func shutdown(c *client, args []string) any {
	switch strings.ToLower(strings.Join(args, "")) {
	case "":
		c.shutDown(c.config.get("save") != "")
	case "save":
		c.shutDown(true)
	case "nosave":
		c.shutDown(false)
	default:
		return notSimulated("SHUTDOWN " + args[0])
	}
	return failure("ERR Errors trying to SHUTDOWN. Check logs.")
}

// info returns the best-known fields of the sections that are asked for.
func info(c *client, args []string) any {
	used, limit := emptyServerSize+c.size, c.config.number("maxmemory")
	sections := []string{
		fmt.Sprintf("# Server\nredis_version:%s\nredis_mode:standalone\nprocess_id:%d\ntcp_port:%s\nuptime_in_seconds:%d\n",
			version(c.process), c.process.PID, c.config.get("port"), int(time.Since(c.started).Seconds())),
		fmt.Sprintf("# Clients\nconnected_clients:%d\n", c.clients),
		fmt.Sprintf("# Memory\nused_memory:%d\nused_memory_human:%s\nmaxmemory:%d\nmaxmemory_human:%s\nmaxmemory_policy:%s\n",
			used, humanSize(used), limit, humanSize(limit), c.config.get("maxmemory-policy")),
		fmt.Sprintf("# Persistence\nloading:0\nrdb_changes_since_last_save:%d\nrdb_last_save_time:%d\naof_enabled:%d\n",
			c.changes, c.lastSave.Unix(), count(c.config.get("appendonly") == "yes")),
		fmt.Sprintf("# Stats\nevicted_keys:%d\n", c.evicted),
		"# Replication\nrole:master\nconnected_slaves:0\n",
		"# Keyspace\n" + c.describeDatabases(),
	}
	if wanted := strings.ToLower(strings.Join(args, " ")); wanted != "" && !isListed(wanted, "all default everything") {
		sections = slices.DeleteFunc(sections, func(section string) bool {
			return !isListed(strings.ToLower(strings.Fields(section)[1]), wanted)
		})
	}
	if len(sections) == 0 {
		return notSimulated("INFO " + args[0])
	}
	return strings.ReplaceAll(strings.Join(sections, "\n"), "\n", "\r\n")
}

func (s *server) describeDatabases() string {
	s.removeExpired()
	keys, expiring := map[int64]int{}, map[int64]int{}
	for k, e := range s.entries {
		keys[k.database]++
		expiring[k.database] += count(!e.expires.IsZero())
	}
	var text strings.Builder
	for _, database := range slices.Sorted(maps.Keys(keys)) {
		fmt.Fprintf(&text, "db%d:keys=%d,expires=%d,avg_ttl=0\n", database, keys[database], expiring[database])
	}
	return text.String()
}

func humanSize(bytes int64) string {
	for i, unit := range "GMK" {
		if size := int64(1) << (30 - 10*i); bytes >= size {
			return fmt.Sprintf("%.2f%c", float64(bytes)/float64(size), unit)
		}
	}
	return fmt.Sprintf("%dB", bytes)
}
