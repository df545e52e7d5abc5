// Package accounts reads a container's /etc/passwd and /etc/group. The kernel knows users and groups only by their IDs.
// Their names come from these two files of the image, so a user that runAsUser sets often has no name.
package accounts

import (
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

// maxFileSize is how much of each file is read.
const maxFileSize = 64 << 10

// A User is a line of /etc/passwd.
type User struct {
	Name        string
	UID, GID    uint32
	Home, Shell string
}

// A Group is a line of /etc/group.
type Group struct {
	Name    string
	GID     uint32
	Members []string
}

// A Database is the content of both files. A file that is missing counts as empty.
type Database struct {
	Users  []User
	Groups []Group
}

// Read reads the files that a process sees.
func Read(p *kernel.Process) Database {
	database := ReadView(p.View)
	p.Work(kernel.StatementCost * time.Duration(1+(len(database.Users)+len(database.Groups))/10))
	return database
}

// ReadView is Read for the runtime, which needs a container's user before any process runs.
func ReadView(view memfs.View) Database {
	var database Database
	for _, fields := range readRecords(view, "/etc/passwd", 7) {
		uid, hasUID := ParseID(fields[2])
		gid, hasGID := ParseID(fields[3])
		if hasUID && hasGID {
			database.Users = append(database.Users, User{Name: fields[0], UID: uid, GID: gid, Home: fields[5], Shell: fields[6]})
		}
	}
	for _, fields := range readRecords(view, "/etc/group", 4) {
		if gid, hasGID := ParseID(fields[2]); hasGID {
			members := strings.FieldsFunc(fields[3], func(r rune) bool { return r == ',' })
			database.Groups = append(database.Groups, Group{Name: fields[0], GID: gid, Members: members})
		}
	}
	return database
}

// readRecords returns the fields of each line of a file that has the given number of them.
func readRecords(view memfs.View, name string, fieldCount int) [][]string {
	file, err := view.OpenFile(name, memfs.ReadOnly, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	content, _ := io.ReadAll(io.LimitReader(file, maxFileSize))
	var records [][]string
	for line := range strings.SplitSeq(string(content), "\n") {
		if fields := strings.Split(line, ":"); len(fields) == fieldCount {
			records = append(records, fields)
		}
	}
	return records
}

// ParseID parses a numeric user or group ID.
func ParseID(text string) (uint32, bool) {
	id, err := strconv.ParseUint(text, 10, 32)
	return uint32(id), err == nil
}

// LookupUser finds a user by name.
func (d Database) LookupUser(name string) (User, bool) {
	return find(d.Users, func(user User) bool { return user.Name == name })
}

// LookupUID finds a user by ID.
func (d Database) LookupUID(uid uint32) (User, bool) {
	return find(d.Users, func(user User) bool { return user.UID == uid })
}

// LookupGroup finds a group by name.
func (d Database) LookupGroup(name string) (Group, bool) {
	return find(d.Groups, func(group Group) bool { return group.Name == name })
}

// LookupGID finds a group by ID.
func (d Database) LookupGID(gid uint32) (Group, bool) {
	return find(d.Groups, func(group Group) bool { return group.GID == gid })
}

// UserName returns a user's name, or the number if it has none. That is what "ls -l" and ps show.
func (d Database) UserName(uid uint32) string {
	if user, found := d.LookupUID(uid); found {
		return user.Name
	}
	return strconv.FormatUint(uint64(uid), 10)
}

// GroupName returns a group's name, or the number if it has none.
func (d Database) GroupName(gid uint32) string {
	if group, found := d.LookupGID(gid); found {
		return group.Name
	}
	return strconv.FormatUint(uint64(gid), 10)
}

// GroupsOf returns a user's primary group, and then the groups that list the user as a member.
func (d Database) GroupsOf(user User) []uint32 {
	gids := []uint32{user.GID}
	for _, group := range d.Groups {
		if slices.Contains(group.Members, user.Name) && !slices.Contains(gids, group.GID) {
			gids = append(gids, group.GID)
		}
	}
	return gids
}

func find[T any](items []T, matches func(T) bool) (T, bool) {
	if i := slices.IndexFunc(items, matches); i >= 0 {
		return items[i], true
	}
	var none T
	return none, false
}
