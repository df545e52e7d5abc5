package files

import (
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/accounts"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

// unchanged is the ID that makes chown leave the user or the group as it is.
const unchanged = -1

func chown(p *kernel.Process) int {
	c := parse(p, "R,recursive h,no-dereference P v,verbose c,changes f,silent,quiet")
	if len(c.Operands) < 2 {
		return c.FailUsage("[-RhPcvf] USER[:[GROUP]] FILE...")
	}
	user, group, hasGroup := strings.Cut(c.Operands[0], ":")
	if !hasGroup {
		user, group, hasGroup = strings.Cut(user, ".")
	}
	var uid, gid int64 = unchanged, unchanged
	if user != "" || !hasGroup {
		uid = c.mustFindUser(user)
	}
	if group != "" {
		gid = c.mustFindGroup(group)
	} else if hasGroup { // "chown nginx:" also sets the user's primary group
		gid = uid
		if account, found := accounts.Read(p).LookupUID(uint32(uid)); found {
			gid = int64(account.GID)
		}
	}
	return c.changeOwners(uid, gid)
}

func chgrp(p *kernel.Process) int {
	c := parse(p, "R,recursive h,no-dereference P v,verbose c,changes f,silent,quiet")
	if len(c.Operands) < 2 {
		return c.FailUsage("[-RhPcvf] GROUP FILE...")
	}
	return c.changeOwners(unchanged, c.mustFindGroup(c.Operands[0]))
}

func (c *command) changeOwners(uid, gid int64) int {
	follow := !c.Has("h") && !c.Has("R")
	change := func(name string, before memfs.Info) error {
		setOwner := c.Lchown
		if follow {
			setOwner = c.Chown
		}
		if err := setOwner(name, uid, gid); err != nil {
			return err
		}
		after, err := c.visit(name, follow)
		if err == nil && (c.Has("v") || (c.Has("c") && (after.UID != before.UID || after.GID != before.GID))) {
			c.Printf("changed ownership of '%s' to %d:%d\n", name, after.UID, after.GID)
		}
		return err
	}
	for _, name := range c.Operands[1:] {
		c.changeTree(name, follow, change)
	}
	return c.status()
}

// mustFindUser returns the ID for a name or a number, or ends the process.
func (c *command) mustFindUser(name string) int64 {
	if uid, isNumber := accounts.ParseID(name); isNumber {
		return int64(uid)
	}
	user, found := accounts.Read(c.Process).LookupUser(name)
	if !found {
		c.fatal("unknown user %s", name)
	}
	return int64(user.UID)
}

// mustFindGroup is like mustFindUser, for a group.
func (c *command) mustFindGroup(name string) int64 {
	if gid, isNumber := accounts.ParseID(name); isNumber {
		return int64(gid)
	}
	group, found := accounts.Read(c.Process).LookupGroup(name)
	if !found {
		c.fatal("unknown group %s", name)
	}
	return int64(group.GID)
}
