package redis

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/orrery-k8s/orrery/sim/memfs"
)

// A setting is a directive of redis.conf that has an effect here.
type setting struct {
	initial     string
	parse       func(value string) (string, error) // checks a value, and returns it as CONFIG GET shows it; may be nil
	isList      bool
	onlyAtStart bool
}

var settings = sync.OnceValue(func() map[string]setting {
	const policies = "volatile-lru volatile-lfu volatile-random volatile-ttl allkeys-lru allkeys-lfu allkeys-random noeviction"
	return map[string]setting{
		"appendfsync":                 {initial: "everysec", parse: oneOf("everysec always no")},
		"appendonly":                  {initial: "no", parse: parseYesOrNo},
		"bind":                        {initial: "* -::*", isList: true, onlyAtStart: true},
		"daemonize":                   {initial: "no", parse: parseYesOrNo, onlyAtStart: true},
		"databases":                   {initial: "16", parse: between(1, 1<<31-1), onlyAtStart: true},
		"dbfilename":                  {initial: "dump.rdb", onlyAtStart: true},
		"dir":                         {onlyAtStart: true},
		"logfile":                     {onlyAtStart: true},
		"loglevel":                    {initial: "notice", parse: oneOf("debug verbose notice warning")},
		"maxmemory":                   {initial: "0", parse: parseMemory},
		"maxmemory-policy":            {initial: "noeviction", parse: oneOf(policies)},
		"port":                        {initial: "6379", parse: between(0, 65535), onlyAtStart: true},
		"protected-mode":              {initial: "no", parse: parseYesOrNo}, // the image changes this default
		"requirepass":                 {},
		"save":                        {initial: "3600 1 300 100 60 10000", parse: parseSavePoints, isList: true},
		"stop-writes-on-bgsave-error": {initial: "yes", parse: parseYesOrNo},
	}
})

// The real server also has these directives. The first kind only tunes it, or matters only to a replica. The second kind
// is not simulated. A name that ends with a dash is a prefix.
const (
	tuningDirectives = `acllog-max-len active- activedefrag activerehashing always-show-logo aof- appenddirname appendfilename
		auto-aof- busy-reply-threshold client- crash- disable-thp dynamic-hz hash-max- hll- hz ignore-warnings io-threads
		io-threads-do-reads jemalloc-bg-thread latency- lazyfree- lfu- list- locale-collate lua-time-limit masterauth masteruser
		maxclients maxmemory-clients maxmemory-eviction-tenacity maxmemory-samples no-appendfsync-on-rewrite
		notify-keyspace-events oom-score-adj oom-score-adj-values pidfile proc-title-template proto-max-bulk-len rdb-
		rdbchecksum rdbcompression repl- replica- set-max- set-proc-title shutdown-timeout slave- slowlog- stream-node-
		supervised tcp-backlog tcp-keepalive timeout zset-max-`
	otherDirectives = `acl-pubsub-default aclfile bind-source-addr cluster- enable- include loadmodule min-replicas- min-slaves-
		rename-command replicaof sanitize-dump-payload sentinel shutdown-on- slaveof syslog- tls- unixsocket unixsocketperm user`
)

func isListed(name, list string) bool {
	return slices.ContainsFunc(strings.Fields(list), func(listed string) bool {
		return name == listed || (strings.HasSuffix(listed, "-") && strings.HasPrefix(name, listed))
	})
}

var (
	errUnknownDirective = errors.New("Bad directive or wrong number of arguments")
	errNotSimulated     = errors.New("not simulated")
)

func parseYesOrNo(value string) (string, error) {
	if value = strings.ToLower(value); value != "yes" && value != "no" {
		return "", errors.New("argument must be 'yes' or 'no'")
	}
	return value, nil
}

func oneOf(words string) func(string) (string, error) {
	return func(value string) (string, error) {
		if value = strings.ToLower(value); !isListed(value, words) {
			return "", fmt.Errorf("argument(s) must be one of the following: %s", strings.ReplaceAll(words, " ", ", "))
		}
		return value, nil
	}
}

func between(lowest, highest int) func(string) (string, error) {
	return func(value string) (string, error) {
		number, err := strconv.Atoi(value)
		if err != nil {
			return "", errors.New("argument couldn't be parsed into an integer")
		}
		if number < lowest || number > highest {
			return "", fmt.Errorf("argument must be between %d and %d inclusive", lowest, highest)
		}
		return value, nil
	}
}

// parseMemory accepts Redis's units, such as "2mb", but not Kubernetes', such as "2Mi".
func parseMemory(value string) (string, error) {
	units := map[string]uint64{"": 1, "b": 1, "k": 1e3, "kb": 1 << 10, "m": 1e6, "mb": 1 << 20, "g": 1e9, "gb": 1 << 30}
	unit := strings.TrimLeft(value, "0123456789")
	number, err := strconv.ParseUint(strings.TrimSuffix(value, unit), 10, 64)
	if err != nil || units[strings.ToLower(unit)] == 0 {
		return "", errors.New("argument must be a memory value")
	}
	return strconv.FormatUint(number*units[strings.ToLower(unit)], 10), nil
}

// parseSavePoints checks pairs of seconds and changes.
func parseSavePoints(value string) (string, error) {
	if len(strings.Fields(value))%2 != 0 || strings.Trim(value, "0123456789 ") != "" {
		return "", errors.New("Invalid save parameters")
	}
	return value, nil
}

// A config has the values that differ from the initial ones.
type config map[string]string

func (c config) get(name string) string {
	if value, isSet := c[name]; isSet {
		return value
	}
	return settings()[name].initial
}

func (c config) number(name string) int64 {
	number, _ := strconv.ParseInt(c.get(name), 10, 64)
	return number
}

func (c config) set(name string, values []string) error {
	value := strings.Join(values, " ")
	setting, hasEffect := settings()[name]
	switch {
	case hasEffect && len(values) != 1 && !setting.isList:
		return errors.New("wrong number of arguments")
	case len(value) > 1<<10 || len(c) > 256:
		return errNotSimulated
	case hasEffect && setting.parse != nil:
		var err error
		if value, err = setting.parse(value); err != nil {
			return err
		}
	case hasEffect, isListed(name, tuningDirectives):
	case !isListed(name, otherDirectives):
		return errUnknownDirective
	case value != "no":
		return errNotSimulated
	}
	c[name] = value
	return nil
}

// configure applies a configuration file, and then flags such as "--port 7000". It ends the process if one is wrong.
func (s *server) configure(args []string) {
	p, text := s.process, ""
	if len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		content, err := p.ReadFile(args[0])
		if err != nil && !errors.Is(err, memfs.ErrIsDir) {
			s.log('#', "Fatal error, can't open config file '%s': %v", args[0], err)
			p.Exit(1)
		}
		text, args = string(content), args[1:]
	}
	var flags strings.Builder
	for _, arg := range args {
		if name, isFlag := strings.CutPrefix(arg, "--"); isFlag {
			flags.WriteString("\n" + name)
		} else {
			flags.WriteString(" " + quote(arg))
		}
	}
	for i, line := range strings.Split(text+flags.String(), "\n") {
		err := s.configureLine(strings.TrimSpace(line))
		if errors.Is(err, errNotSimulated) {
			p.Exit(p.NotSimulated("redis-server: the directive '%s'", line))
		}
		if err != nil {
			const format = "\n*** FATAL CONFIG FILE ERROR (Redis %s) ***\nReading the configuration file, at line %d\n>>> '%s'\n%v\n"
			p.Eprintf(format, version(p), i+1, strings.TrimSpace(line), err)
			p.Exit(1)
		}
	}
	s.config["dir"] = p.Dir
}

func (s *server) configureLine(line string) error {
	if line == "" || line[0] == '#' {
		return nil
	}
	s.process.Work(commandCost)
	words, isValid := splitWords(line)
	if !isValid {
		return errors.New("Unbalanced quotes in configuration line")
	}
	name, values := strings.ToLower(words[0]), words[1:]
	if name == "save" && s.config["save"] != "" && strings.Join(values, "") != "" {
		values = append([]string{s.config["save"]}, values...) // each line adds a point
	}
	if err := s.config.set(name, values); err != nil {
		return err
	}
	if name == "dir" {
		return s.process.Chdir(values[0])
	}
	return nil
}

func configCommand(c *client, args []string) any {
	switch subcommand := strings.ToLower(args[0]); {
	case subcommand == "get" && len(args) > 1:
		return c.getConfig(args[1:])
	case subcommand == "set" && len(args) == 3:
		return c.setConfig(strings.ToLower(args[1]), args[2])
	case isListed(subcommand, "get set") && len(args) < 3:
		return wrongArguments("config|" + subcommand)
	case isListed(subcommand, "set rewrite resetstat help"):
		return notSimulated("this form of CONFIG " + args[0])
	}
	return failure(fmt.Sprintf("ERR unknown subcommand '%s'. Try CONFIG HELP.", args[0]))
}

func (s *server) getConfig(patterns []string) any {
	var result []string
	names := slices.Concat(slices.Collect(maps.Keys(settings())), slices.Collect(maps.Keys(s.config)))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if slices.ContainsFunc(patterns, func(pattern string) bool { return s.matches(strings.ToLower(pattern), name) }) {
			result = append(result, name, s.config.get(name))
		}
	}
	if result == nil && isListed(patterns[0], tuningDirectives+" "+otherDirectives) {
		return notSimulated("the setting " + patterns[0])
	}
	return array(result)
}

func (s *server) setConfig(name, value string) any {
	const failed = "ERR CONFIG SET failed (possibly related to argument '%s') - %v"
	switch {
	case name == "dir" || name == "dbfilename":
		return failure(fmt.Sprintf(failed, name, "can't set protected config"))
	case settings()[name].onlyAtStart:
		return notSimulated("changing " + name)
	}
	err := s.config.set(name, []string{value})
	if err == nil && name == "appendonly" {
		err = s.rewriteAppendOnlyFile()
	}
	switch {
	case errors.Is(err, errUnknownDirective):
		return failure(fmt.Sprintf("ERR Unknown option or number of arguments for CONFIG SET - '%s'", name))
	case errors.Is(err, errNotSimulated):
		return notSimulated("the setting " + name)
	case err != nil:
		return failure(fmt.Sprintf(failed, name, err))
	}
	return ok
}
