package system

import (
	"fmt"
	"slices"
	"strings"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs/accounts"
	"github.com/orrery-k8s/orrery/sim/internal/programs/getopt"
)

// A namedID is a user or a group. Its name is empty if the image's /etc/passwd or /etc/group lacks it.
type namedID struct {
	id   uint32
	name string
}

func (n namedID) String() string {
	if n.name == "" {
		return fmt.Sprint(n.id)
	}
	return fmt.Sprintf("%d(%s)", n.id, n.name)
}

// An identity is what id shows.
type identity struct {
	user, group   namedID
	supplementary []namedID
}

// findIdentity describes the user that the first operand names, or else the process's own.
func findIdentity(p *kernel.Process, operands []string) identity {
	database := accounts.Read(p)
	uid, gid, gids := p.User.UID, p.User.GID, slices.Sorted(slices.Values(p.User.Groups))
	if len(operands) > 0 {
		user, found := database.LookupUser(operands[0])
		if !found {
			p.Exit(p.Fail(1, "unknown user %s", operands[0]))
		}
		uid, gid, gids = user.UID, user.GID, database.GroupsOf(user)
	}
	namedGroup := func(gid uint32) namedID {
		group, _ := database.LookupGID(gid)
		return namedID{gid, group.Name}
	}
	user, _ := database.LookupUID(uid)
	result := identity{user: namedID{uid, user.Name}, group: namedGroup(gid)}
	for _, gid := range gids {
		result.supplementary = append(result.supplementary, namedGroup(gid))
	}
	return result
}

// allGroups returns the primary group, and then the others.
func (i identity) allGroups() []namedID {
	others := slices.DeleteFunc(slices.Clone(i.supplementary), func(group namedID) bool { return group == i.group })
	return append([]namedID{i.group}, others...)
}

func id(p *kernel.Process) int {
	line := getopt.Parse(p, "u,user g,group G,groups n,name r,real")
	selected := slices.DeleteFunc([]string{"u", "g", "G"}, func(flag string) bool { return !line.Has(flag) })
	if len(selected) > 1 || len(line.Operands) > 1 || (len(selected) == 0 && len(line.Options) > 0) {
		return p.FailUsage("[-ugGnr] [USER]")
	}
	who := findIdentity(p, line.Operands)
	switch {
	case line.Has("u"):
		return printIDs(p, []namedID{who.user}, line.Has("n"))
	case line.Has("g"):
		return printIDs(p, []namedID{who.group}, line.Has("n"))
	case line.Has("G"):
		return printIDs(p, who.allGroups(), line.Has("n"))
	}
	text := fmt.Sprintf("uid=%v gid=%v", who.user, who.group)
	separator := " groups="
	for _, group := range who.supplementary {
		text += separator + group.String()
		separator = ","
	}
	p.Print(text + "\n")
	return 0
}

// printIDs prints numbers, or names. It fails if a name is missing.
func printIDs(p *kernel.Process, ids []namedID, asNames bool) int {
	code := 0
	var words []string
	for _, each := range ids {
		word := fmt.Sprint(each.id)
		if asNames && each.name != "" {
			word = each.name
		} else if asNames {
			code = p.Fail(1, "unknown ID %d", each.id)
		}
		words = append(words, word)
	}
	p.Print(strings.Join(words, " ") + "\n")
	return code
}

func groups(p *kernel.Process) int {
	return printIDs(p, findIdentity(p, getopt.Parse(p, "").Operands).allGroups(), true)
}

func whoami(p *kernel.Process) int {
	if len(p.Args) > 1 {
		return p.FailUsage("")
	}
	user, found := accounts.Read(p).LookupUID(p.User.UID)
	switch {
	case found:
		p.Print(user.Name + "\n")
		return 0
	case p.HasBusybox():
		return p.Fail(1, "unknown uid %d", p.User.UID)
	}
	return p.Fail(1, "cannot find name for user ID %d", p.User.UID)
}
