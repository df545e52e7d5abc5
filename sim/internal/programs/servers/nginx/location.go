package nginx

import (
	"strconv"
	"strings"
	"time"
)

// selectServer returns the server for a host name: the one with that name, the one with the longest wildcard that
// matches, the default_server, or else the first.
func selectServer(listens []listen, host string) *directive {
	best, bestRank := listens[0].server, 0
	for _, listen := range listens {
		if listen.isDefault && bestRank == 0 {
			best = listen.server
		}
		for _, name := range namesOf(listen.server) {
			if rank := rankOfName(strings.ToLower(name), host); rank > bestRank {
				best, bestRank = listen.server, rank
			}
		}
	}
	return best
}

// rankOfName says how well a server_name matches a host. It is 0 if it does not match.
func rankOfName(name, host string) int {
	const exact, leadingWildcard = 1 << 30, 1 << 20
	switch {
	case name == host || name == "."+host:
		return exact
	case isListed(name, "", "*. .") && strings.HasSuffix(host, strings.TrimPrefix(name, "*")):
		return leadingWildcard + len(name)
	case strings.HasSuffix(name, ".*") && strings.HasPrefix(host, strings.TrimSuffix(name, "*")):
		return len(name)
	}
	return 0
}

// selectLocation returns the location for the request's path inside a block, or the block itself. An exact match wins.
// Then comes the first regular expression that matches, unless the longest prefix has "^~". Then comes that prefix.
func (r *request) selectLocation(block *directive) (selected *directive, isFinal bool) {
	locations := block.own("location")
	var longest *directive
	for _, location := range locations {
		modifier, name := location.args[0], location.args[1]
		switch {
		case location.pattern != nil:
		case modifier == "=" && name == r.uri:
			return location, true
		case modifier != "=" && strings.HasPrefix(r.uri, name) && (longest == nil || len(name) > len(longest.args[1])):
			longest = location
		}
	}
	for _, location := range locations {
		if r.lacksSlashOf(location) && (longest == nil || longest.args[1] != r.uri) {
			return location, true
		}
	}
	selected = block
	if longest != nil {
		if selected, isFinal = r.selectLocation(longest); isFinal || longest.args[0] == "^~" {
			return selected, isFinal
		}
	}
	for _, location := range locations {
		if location.pattern != nil && r.matches(location) {
			selected, _ = r.selectLocation(location)
			return selected, true
		}
	}
	return selected, false
}

// lacksSlashOf reports whether the request asks for "/api" where "/api/" has a proxy_pass. nginx then redirects it.
func (r *request) lacksSlashOf(location *directive) bool {
	return len(location.own("proxy_pass")) > 0 && location.pattern == nil && location.args[1] == r.uri+"/"
}

// matches matches a directive's regular expression against the path, and sets $1 and the other groups.
func (r *request) matches(d *directive) bool {
	r.process.Work(time.Duration(len(r.uri)*d.patternSize) * 200 * time.Nanosecond)
	groups := d.pattern.FindStringSubmatch(r.uri)
	for i, group := range groups {
		r.variables[strconv.Itoa(i)] = group
		r.variables[d.pattern.SubexpNames()[i]] = group
	}
	return groups != nil
}
