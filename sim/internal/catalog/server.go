package catalog

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// A Server is a program that an entry describes as data. It parses its flags, checks its requirements, writes its start
// log, and then answers requests.
type Server struct {
	Path string `yaml:"path"` // of its program file
	// Args are the arguments that it must be given, such as "server.js" for node. Any others are not simulated.
	Args []string `yaml:"args"`
	// Flags has the default of each flag. As in Go, a flag is given as -name=value, or as --name value.
	Flags   map[string]Template `yaml:"flags"`
	Require []Requirement       `yaml:"require"`

	MemoryMiB  uint16        `yaml:"memoryMiB"`
	StartDelay time.Duration `yaml:"startDelay"` // how long it takes until it listens
	StartLog   Template      `yaml:"startLog"`
	RequestLog Template      `yaml:"requestLog"`

	// Listen has addresses such as "8080", ":8080" or "127.0.0.1:8080", with spaces between them. A program without any
	// exits after its start log.
	Listen Template `yaml:"listen"`
	// Routes are for HTTP. The first that matches a request counts. If none does, the status is 404.
	Routes     []Route `yaml:"routes"`
	GRPCHealth bool    `yaml:"grpcHealth"` // whether it also answers gRPC probes
	// TCPReply makes it a plain TCP server, which sends this text and closes the connection.
	TCPReply Template `yaml:"tcpReply"`

	// ExitOnSIGTERM is the exit code after SIGTERM. Without it the server has no handler, so as PID 1 it ignores the signal.
	ExitOnSIGTERM *uint8 `yaml:"exitOnSIGTERM"`
}

// A Requirement ends the program with a message if a value, such as an environment variable, is empty.
type Requirement struct {
	Value    Template `yaml:"value"`
	Message  Template `yaml:"message"`
	ExitCode uint8    `yaml:"exitCode"` // 1 by default
}

// A Route is the answer to some HTTP requests.
type Route struct {
	Path   string        `yaml:"path"`   // a * at its end matches any text
	Method string        `yaml:"method"` // any by default
	After  time.Duration `yaml:"after"`  // the route matches only when the server has run for this long

	CPU   time.Duration `yaml:"cpu"`   // the CPU time of one request
	Delay time.Duration `yaml:"delay"` // how long it waits in addition

	Status  int                 `yaml:"status"` // 200 by default
	Headers map[string]Template `yaml:"headers"`
	Body    Template            `yaml:"body"`
	// NotSimulated is for a feature of the real server. The answer says so, and has the status 501.
	NotSimulated bool `yaml:"notSimulated"`
}

func (e *Entry) validateServers() error {
	for i, server := range e.Servers {
		if field, err := server.validate(); err != nil {
			return e.errorAt(err, append([]any{"servers", i}, field...)...)
		}
	}
	return nil
}

// validate returns the path of the first field that is wrong, and why.
func (s *Server) validate() ([]any, error) {
	switch {
	case !isValidPath(s.Path) || strings.HasSuffix(s.Path, "/"):
		return []any{"path"}, errInvalidPath
	case s.Listen == "" && (len(s.Routes) > 0 || s.GRPCHealth || s.TCPReply != ""):
		return []any{"listen"}, errors.New("is required for a server that answers requests, such as 8080")
	case s.TCPReply != "" && (len(s.Routes) > 0 || s.GRPCHealth):
		return []any{"tcpReply"}, errors.New("cannot be combined with routes or grpcHealth")
	}
	if !strings.Contains(string(s.Listen), "$(") {
		if _, err := parseAddresses(string(s.Listen)); err != nil {
			return []any{"listen"}, err
		}
	}
	for i, requirement := range s.Require {
		if requirement.Value == "" {
			return []any{"require", i, "value"}, errors.New("is required, such as $(env.PASSWORD)")
		}
	}
	for i, route := range s.Routes {
		if !strings.HasPrefix(route.Path, "/") {
			return []any{"routes", i, "path"}, errors.New("must begin with /; write /* for every path")
		}
		if route.Status != 0 && (route.Status < 200 || route.Status > 599) {
			return []any{"routes", i, "status"}, fmt.Errorf("%d is not an HTTP status from 200 to 599", route.Status)
		}
	}
	for _, field := range s.templates() {
		if err := field.template.validate(s.Flags); err != nil {
			return field.path, err
		}
	}
	return nil, nil
}

// A templateField is a template, with the path that an error names.
type templateField struct {
	template Template
	path     []any
}

func (s *Server) templates() []templateField {
	var fields []templateField
	add := func(template Template, path ...any) { fields = append(fields, templateField{template, path}) }
	add(s.Listen, "listen")
	add(s.StartLog, "startLog")
	add(s.RequestLog, "requestLog")
	add(s.TCPReply, "tcpReply")
	for _, name := range slices.Sorted(maps.Keys(s.Flags)) {
		add(s.Flags[name], "flags", name)
	}
	for i, requirement := range s.Require {
		add(requirement.Value, "require", i, "value")
		add(requirement.Message, "require", i, "message")
	}
	for i, route := range s.Routes {
		add(route.Body, "routes", i, "body")
		for _, name := range slices.Sorted(maps.Keys(route.Headers)) {
			add(route.Headers[name], "routes", i, "headers", name)
		}
	}
	return fields
}
